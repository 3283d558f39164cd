// One evaluation of a sampled metric: measure, finish, scatter. The metric's header comes first.
// Defines: DIM, BASIS_ORDER, FIXED_ORDER, MOVING_ORDER, DERIVATIVE_KIND, BENDS, BY_VOLUME, DISTANCES,
// HAS_LINKS, LOCAL_TABLE, WINDOW.

#define HAS_JETS (BENDS || BY_VOLUME)

#include "Components/Metrics/Measure.cl"
#include "Components/Metrics/Scatter.cl"

#if BASIS_ORDER == 0
#include "Components/Metrics/ScatterLinear.cl"
#elif BASIS_ORDER < 0
#include "Components/Metrics/ScatterModes.cl"
#else
#include "Components/Metrics/ScatterGrid.cl"
#endif
