// One evaluation of a sampled metric: measure, finish, spread. The metric's header comes first.
// Defines: DIM, BASIS_ORDER, FIXED_ORDER, MOVING_ORDER, SLOPES, BENDS, DISTANCES, HAS_LINKS, LOCAL_TABLE,
// WINDOW.

#include "Components/Metrics/Measure.cl"
#include "Components/Metrics/Spread.cl"

#if BASIS_ORDER == 0
#include "Components/Metrics/SpreadLinear.cl"
#else
#include "Components/Metrics/SpreadGrid.cl"
#endif
