// For each function, the kernels NAME_f32 and NAME_f64.

#define KERNEL(name, T, expression)                                   \
  extern "C" __global__ void name(const T* xs, const T* ys, T* out) { \
    const int i = blockIdx.x * blockDim.x + threadIdx.x;              \
    const T x = xs[i];                                                \
    [[maybe_unused]] const T y = ys[i];                               \
    out[i] = expression;                                              \
  }
#define BOTH(name, arguments) \
  KERNEL(name##_f32, float, name##f arguments) KERNEL(name##_f64, double, name arguments)
#define OF_X(name) BOTH(name, (x))
#define OF_X_Y(name) BOTH(name, (x, y))

// clang-format off
OF_X(sqrt) OF_X(rsqrt) OF_X(cbrt) OF_X(rcbrt) OF_X_Y(hypot) OF_X_Y(rhypot)
OF_X(exp) OF_X(exp2) OF_X(exp10) OF_X(expm1) OF_X(log) OF_X(log2) OF_X(log10) OF_X(log1p) OF_X_Y(pow)
OF_X(sin) OF_X(cos) OF_X(tan) OF_X(sinpi) OF_X(asin) OF_X(acos) OF_X(atan) OF_X_Y(atan2)
OF_X(sinh) OF_X(cosh) OF_X(tanh) OF_X(asinh) OF_X(acosh) OF_X(atanh)
OF_X(erf) OF_X(erfc) OF_X(erfinv) OF_X(normcdf) OF_X(lgamma) OF_X(tgamma)
OF_X_Y(fmod) OF_X_Y(remainder) OF_X_Y(fdim) OF_X_Y(nextafter) BOTH(ldexp, (x, -140)) OF_X(logb)
OF_X(trunc) OF_X(round) OF_X(rint) OF_X(ceil) OF_X(floor)
// clang-format on

// Each operation in each direction: to nearest, to zero, down and up.
#define DIRECTIONS(operation, ...)      \
  *out++ = operation##_rn(__VA_ARGS__); \
  *out++ = operation##_rz(__VA_ARGS__); \
  *out++ = operation##_rd(__VA_ARGS__); \
  *out++ = operation##_ru(__VA_ARGS__)

                            extern "C" __global__
    void rounded_f32(const float* x, const long long* whole, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float a = x[3 * i], b = x[3 * i + 1], c = x[3 * i + 2];
  out += 28 * i;
  DIRECTIONS(__fadd, a, b);
  DIRECTIONS(__fmul, a, b);
  DIRECTIONS(__fdiv, a, b);
  DIRECTIONS(__fmaf, a, b, c);
  DIRECTIONS(__fsqrt, a);
  DIRECTIONS(__frcp, a);
  DIRECTIONS(__ll2float, whole[i]);
}

extern "C" __global__ void rounded_f64(const double* x, const long long* whole, double* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const double a = x[3 * i], b = x[3 * i + 1], c = x[3 * i + 2];
  out += 28 * i;
  DIRECTIONS(__dadd, a, b);
  DIRECTIONS(__dmul, a, b);
  DIRECTIONS(__ddiv, a, b);
  DIRECTIONS(__fma, a, b, c);
  DIRECTIONS(__dsqrt, a);
  DIRECTIONS(__drcp, a);
  DIRECTIONS(__ll2double, whole[i]);
}
