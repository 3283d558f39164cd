// A joint kernel serves one job with its arguments, or several with a table that has a row of arguments for
// each (OpenCL/JointCall.h). It is the same code either way, so a job gets the same bits in any company.
//
// Its parameters end with JOINT_ARGUMENTS, and its statements begin with TAKE_OWN_ARGUMENTS(its name). It is
// launched along the first axis only, and takes `groups` in place of get_num_groups(0). A struct is
// a parameter such as `givenRule`, which the statements know as `rule`.

#pragma once

// The build lists each such kernel's parameters here.
#include "generated/JointParameters.cl"

typedef struct {
  uint groups;
  uint ofParameters[27];  // in the slab, in 16 bytes; 0 where the argument itself counts
} Places;

#define JOINT_ARGUMENTS \
  __global uint4 *slab, Places givenPlaces, __global const uint4 *rows, int firstWord, int rowLength

#define OWN_VALUE(Type, name)                               \
  if (rows) name = *(__global const Type*)(rows + ownWord); \
  ownWord += (sizeof(Type) + 15) / 16;

// PoCL's work-items share a struct that is a parameter, so only a copy may change.
#define OWN_STRUCT(Type, name, given) \
  Type name = given;                  \
  OWN_VALUE(Type, name)

#define OWN_BUFFER(index, name) \
  if (places.ofParameters[index] != 0) name = (__global void*)(slab + places.ofParameters[index]);

// After a return that may skip barriers, PoCL runs a kernel's last branch for work-items that did not take
// it. So on a CPU, jobs share only launches with equal numbers of groups.
#if WX_GPU
#define LEAVE_IF_SPARE(groups) \
  if (get_group_id(0) >= groups) return;
#else
#define LEAVE_IF_SPARE(groups)
#endif

#define TAKE_OWN_ARGUMENTS(name)                                                                             \
  if (givenPlaces.ofParameters[ROWS_OF_##name] != 0) rows = slab + givenPlaces.ofParameters[ROWS_OF_##name]; \
  int ownWord = firstWord + get_group_id(1) * rowLength;                                                     \
  OWN_STRUCT(Places, places, givenPlaces)                                                                    \
  const int groups = places.groups;                                                                          \
  LEAVE_IF_SPARE(groups)                                                                                     \
  PARAMETERS_OF_##name
