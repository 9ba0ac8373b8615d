#pragma once

// The constants of the elementary functions.
//
// Each polynomial, lowest power first, was fitted with mpmath at 70 digits: by least squares at
// Chebyshev nodes, weighted for the relative error of the function that it serves. The coefficients
// were rounded one by one from the lowest, and the rest fitted again each time. None adds more than
// 0.4 ulp.
//
//   exp       (e^r - 1 - r) / r²                 in r,       |r| <= 0.3467
//   log       (2 atanh s - 2s) / s³              in s²,      s² <= 0.02944
//   long_log  (2 atanh s - 2s - 2s³/3) / s⁵      likewise, for an error times the widest exponent
//   sin       (sin r - r) / r³                   in r²,      r² <= 0.625, or 0.617 for double
//   cos       (cos r - 1) / r²                   likewise
//   erf       erf(x) / x - 1                     in x²,      x <= 1
//   erfc      (1 + 2x) e^(x²) erfc(x) - 1        in (x - c) / (x + c), where c is `erfc_centre`
//
// `ln_two`, `half_pi` and `two_thirds` are sums of ever smaller terms. The first of `ln_two` is
// short, so that its product with any exponent is exact. Beyond a `_limit`, the function rounds to
// its value at infinity.

#include <array>
#include <cstdint>

namespace heddle::detail {

template <class T>
struct Coefficients;

template <>
struct Coefficients<float> {
  static constexpr float exp_limit = 104;
  static constexpr float tanh_limit = 10;
  static constexpr float erf_limit = 4;
  static constexpr float erfc_limit = 10.1f;
  static constexpr float erfc_centre = 2;
  static constexpr float huge_angle = 0x1p16f;
  static constexpr std::array ln_two{0x1.62e4p-1f, 0x1.7f7d1cp-20f};
  static constexpr std::array half_pi{0x1.921fb6p0f, -0x1.777a5cp-25f, -0x1.ee59dap-50f};
  static constexpr std::array two_thirds{0x1.555556p-1f, -0x1.555556p-26f};
  static constexpr std::array exp{0x1.fffffep-2f, 0x1.5554aep-3f, 0x1.555722p-5f, 0x1.1228ccp-7f,
                                  0x1.6b6536p-10f};
  static constexpr std::array log{0x1.55557ap-1f, 0x1.995ed8p-2f, 0x1.31e03cp-2f};
  static constexpr std::array long_log{0x1.999a02p-2f, 0x1.2451d4p-2f, 0x1.dfbd08p-3f};
  static constexpr std::array sin{-0x1.555544p-3f, 0x1.1106d8p-7f, -0x1.992518p-13f};
  static constexpr std::array cos{-0x1p-1f, 0x1.55554ap-5f, -0x1.6c0c1ep-10f, 0x1.99e31cp-16f};
  static constexpr std::array erf{0x1.06eba8p-3f, -0x1.81273ep-2f,  0x1.ce2cfp-4f,  -0x1.b7f858p-6f,
                                  0x1.53ff92p-8f, -0x1.a3c95cp-11f, 0x1.48edeep-14f};
  static constexpr std::array erfc{
      0x1.1ba03ap-2f, -0x1.7bf61cp-4f, -0x1.54084ep-3f, 0x1.4ffc7p-3f,   -0x1.bc0c2cp-5f,
      -0x1.082a2p-7f, 0x1.1af6a6p-7f,  0x1.597d64p-10f, -0x1.4391ep-10f, -0x1.a8b268p-12f};
};

template <>
struct Coefficients<double> {
  static constexpr double exp_limit = 746;
  static constexpr double tanh_limit = 20;
  static constexpr double erf_limit = 6;
  static constexpr double erfc_limit = 27.3;
  static constexpr double erfc_centre = 4;
  static constexpr double huge_angle = 0x1p30;
  static constexpr std::array ln_two{0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45};
  static constexpr std::array half_pi{0x1.921fb54442d18p0, 0x1.1a62633145c07p-54,
                                      -0x1.f1976b7ed8fbcp-110};
  static constexpr std::array two_thirds{0x1.5555555555555p-1, 0x1.5555555555555p-55};
  static constexpr std::array exp{
      0x1.0000000000005p-1,  0x1.555555555553dp-3,  0x1.555555555210fp-5,  0x1.1111111118208p-7,
      0x1.6c16c17f2f021p-10, 0x1.a01a017988a92p-13, 0x1.a019a69f07bbcp-16, 0x1.71de7e5fa6ee8p-19,
      0x1.28a2943c2758ap-22, 0x1.ae7a920f7f552p-26};
  static constexpr std::array log{0x1.5555555555594p-1, 0x1.999999997f72ep-2, 0x1.249249423c5aap-2,
                                  0x1.c71c51d52a896p-3, 0x1.7466485abee29p-3, 0x1.39a0dec3b57d7p-3,
                                  0x1.2f0d55470728ep-3};
  static constexpr std::array long_log{
      0x1.9999999999b46p-2, 0x1.2492492455aa3p-2, 0x1.c71c72300a8a1p-3, 0x1.745ce915184a7p-3,
      0x1.3b1f0db477fb2p-3, 0x1.0f7d1a0468b6ep-3, 0x1.0e5ad9b219212p-3};
  static constexpr std::array sin{-0x1.5555555555548p-3,  0x1.111111110f77cp-7,
                                  -0x1.a01a019bf7b91p-13, 0x1.71de3564945b5p-19,
                                  -0x1.ae5e591111ef6p-26, 0x1.5d8f94b7016a8p-33};
  static constexpr std::array cos{-0x1p-1,
                                  0x1.555555555554ap-5,
                                  -0x1.6c16c16c14e49p-10,
                                  0x1.a01a019c6874p-16,
                                  -0x1.27e4f7d8d9634p-22,
                                  0x1.1ee9ccaafe293p-29,
                                  -0x1.8f9f5a29ec95ep-37};
  static constexpr std::array erf{
      0x1.06eba8214db68p-3,  -0x1.812746b0379b1p-2,  0x1.ce2f21a04082ep-4,  -0x1.b82ce311eba5fp-6,
      0x1.565bccf79918cp-8,  -0x1.c02db00a4932ep-11, 0x1.f9a2b66c1a28p-14,  -0x1.f4ca130bd4b37p-17,
      0x1.b97dc7cd14904p-20, -0x1.5bfb9f8386962p-23, 0x1.d6d1129df1c7dp-27, -0x1.aadfed8c5cab7p-31};
  static constexpr std::array erfc{
      0x1.dd2c8b74febf6p-3,   -0x1.1df1ad154a29bp-3,  0x1.f7f5df66fdaebp-7,   0x1.16ecefcfa5f8bp-4,
      -0x1.9ddb23c3e9f8dp-4,  0x1.7fee004df7cc9p-4,   -0x1.0fb06dfe3ed3fp-4,  0x1.3079edf9e5dbbp-5,
      -0x1.09623884b6072p-6,  0x1.49c67191ee263p-8,   -0x1.8d4a9ca8b03cap-11, -0x1.a1de800d9d9cp-13,
      0x1.3be0a122782fep-13,  -0x1.996ab1370aeabp-16, -0x1.78a131c6e3e0cp-17, 0x1.7fba063c82587p-18,
      0x1.42fec326d3185p-22,  -0x1.c08d1009f9fdep-21, 0x1.0f1c3b2a6f338p-24,  0x1.f13e11f632f56p-24,
      -0x1.0b90798d6876bp-27, -0x1.dc905f991cc6cp-27, -0x1.027387d13cc8p-29};
};

/// 2/π: a word before the point, and 19 after it.
inline constexpr std::array<std::uint64_t, 20> two_over_pi_bits{
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};

}  // namespace heddle::detail
