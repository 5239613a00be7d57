#pragma once

// The coefficients start with that of the highest power.
template <class T, int DEGREE> struct Polynomial {
  T coefficients[DEGREE + 1];

  __host__ __device__ T operator()(T x) const {
    T sum = 0;
    for (T coefficient : coefficients)
      sum = sum * x + coefficient;
    return sum;
  }
};
