// A program for planes is built for one type of sum.

#if SUM_IS_REAL && SUM_BYTES == 8
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double Sum;
#define LARGEST_SUM DBL_MAX
#elif SUM_IS_REAL
typedef float Sum;
#define LARGEST_SUM FLT_MAX
#elif SUM_BYTES == 8
typedef ulong Sum;
#define LARGEST_SUM ULONG_MAX
#else
typedef uint Sum;
#define LARGEST_SUM UINT_MAX
#endif

// Natively a Sum is a vector of Scalars.
typedef Sum Scalar;
