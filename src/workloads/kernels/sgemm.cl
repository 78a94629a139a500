// C = A * B for row-major n-by-n matrices, one work-item to an element. The work-group size is
// fixed, so the kernel needs no hidden arguments, scratch memory or LDS.
#define EDGE 16

__kernel __attribute__((reqd_work_group_size(EDGE, EDGE, 1)))
void sgemm(__global const float *a, __global const float *b, __global float *c, uint n) {
  const uint column = __builtin_amdgcn_workgroup_id_x() * EDGE + __builtin_amdgcn_workitem_id_x();
  const uint row = __builtin_amdgcn_workgroup_id_y() * EDGE + __builtin_amdgcn_workitem_id_y();
  if (row < n && column < n) {
    float sum = 0;
#pragma nounroll
    for (uint k = 0; k < n; k++) {
      sum = __builtin_fmaf(a[row * n + k], b[k * n + column], sum);
    }
    c[row * n + column] = sum;
  }
}
