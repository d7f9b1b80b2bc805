// Constant expressions, with the values that nvcc 13.2 gives them on Linux. `nvcc -std=c++20 -c` checks this file.
#include <array>
#include <bit>
#include <cfloat>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <cuda/cmath>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#define IS(value, ...) static_assert((long long)(__VA_ARGS__) == value);

struct Bits { unsigned a : 4, b : 4, c : 8, d : 16; };
struct Straddle { unsigned a : 30; unsigned b : 4; char c; };
struct MixedBits { char a : 3; int b : 20; short c : 9; };
struct Gaps { char a; int : 0; char b; uint32_t : 4; char c : 2, : 5, d : 2; };
struct Flags { bool a : 1, b : 1; long long c : 40; };
struct Signed { int a : 3; unsigned b : 9; int c : 12; };
struct __attribute__((packed)) PackedBits { char a : 3; int b : 31; };
struct Base { Base() {} int a; char b; };
struct Derived : Base { char c; };
struct Plain { int a; char b; };
struct OnPlain : Plain { char c; };
class Hidden { int a; char b; };
struct OnHidden : Hidden { char c; };
struct Defaulted { int a = 0; char b; };
struct OnDefaulted : Defaulted { char c; };
struct Third : OnPlain { char d; };
struct HoldsBase { Base base; char c; };
struct Empty {};
struct Empty2 : Empty {};
struct OnEmpty : Empty { int a; };
struct Clash : Empty { Empty e; int a; };
struct TwoEmpty : Empty2, OnEmpty {};
struct alignas(16) WideEmpty {};
struct OnWideEmpty : WideEmpty { char c; };
struct Virtual { virtual void f(); int a; };
struct OnVirtual : Virtual { int b; };
struct LateTable : Plain { virtual void f(); };
struct SecondTable : Plain, Virtual { char c; };
struct Mixed { float3 p; float4 q; };
struct Nested { char c; Mixed m[2]; struct { short s; double d; }; };
struct Flexible { short n; double rest[]; };
struct Statics { static int n; static constexpr int K = 3; using T = int; enum { E }; char c; void f(); };
struct Refers { char c; int& r; void (*f)(int); };
struct Pointers { char *p, c; int (*rows)[8]; };
union Either { char c[5]; int i; };
union BitUnion { int a : 3; char b; };
struct __attribute__((packed)) Packed { char c; int i; double d; };
struct PackedAfter { char c; int i; } __attribute__((packed));
typedef struct { char c; int i; } __attribute__((packed, aligned(2))) PackedAligned;
struct PackedField { char c; int i __attribute__((packed)); short s; };
struct [[gnu::packed]] PackedStandard { char c; long l; };
struct __attribute((packed)) PackedShort { char c; short s; };
struct __attribute__((packed)) PackedKeeps { char c; alignas(4) short s; };
struct HoldsPacked { char c; Packed p; };
#pragma pack(push, 2)
struct Pack2 { char c; int i; double d; };
struct Pack2Vector { char c; float4 v; };
struct Pack2Bits { char c; int a : 20, b : 20; };
template <class T> struct Pack2Of { char c; T t; };
#pragma pack(push, 1)
typedef struct { char c; struct { char d; int i; } inner; } Pack1;
#pragma pack(pop)
struct Pack2Again { char c; long l; };
#pragma pack(pop)
struct Unpacked { char c; long l; };
struct __align__(16) Aligned16 { float x; };
struct alignas(8) alignas(32) Twice { char c; };
struct Widest { char c; } __attribute__((aligned));
struct AlignedField { char c; alignas(16) char d; char e; };
struct OneOfTwo { char a __attribute__((aligned(8))), b; char c, d __attribute__((aligned(4))); };
struct AlignedAs { alignas(double) char c[3]; };
template <class T, int N> struct alignas(sizeof(T) * N) Vec { T v[N]; };
typedef float __attribute__((aligned(16))) AlignedFloat;
typedef int LooseInt __attribute__((aligned(2)));
using AlignedShort __attribute__((aligned(8))) = short;
typedef struct { char c; } AlignedName __attribute__((aligned(8)));
typedef float Row[4] __attribute__((aligned(16)));
struct HoldsAligned { char c; AlignedFloat f; };
struct HoldsLoose { char c; LooseInt i; };
struct HoldsRow { char c; Row row; };
enum Wide { FAR = 1ll << 40, FARTHER };
enum High { TOP = 0x80000000, ABOVE };
enum Both { NEGATIVE = -1, LARGE = 0x80000000 };
enum Small { ZERO, FIVE = 5, SIX, TWELVE = SIX * 2 };
enum Byte : uint8_t { FULL = 255 };
enum class Scoped : short { A = -2, B };
enum __attribute__((packed)) Tiny { ONE = 1, MANY = 200 };
constexpr int log2_of(int n) { return n <= 1 ? 0 : 1 + log2_of(n / 2); }
constexpr unsigned next_power(unsigned n) { unsigned p = 1; while (p < n) p <<= 1; return p; }
constexpr int zeros(unsigned n) { return __builtin_ctz(n); }
constexpr int bump() { Signed s{-3, 300, 7}; s.b += 220; s.a = 5; return s.a * 1000 + s.b; }
template <int N> struct Factorial { static constexpr long value = N * Factorial<N - 1>::value; };
template <> struct Factorial<0> { static constexpr long value = 1; };
template <class... T> constexpr size_t total = (sizeof(T) + ... + 0);
template <class T> struct Kind { static constexpr int value = 0; };
template <> struct Kind<char> { static constexpr int value = 1; };
template <> struct Kind<signed char> { static constexpr int value = 2; };
template <> struct Kind<long long> { static constexpr int value = 3; };
constexpr int pick(long) { return 1; }
constexpr int pick(long long) { return 2; }
constexpr int table[] = {3, 1, 4, 1, 5};
constexpr int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
constexpr char text[] = "hello";
constexpr Plain plain = {7, 'x'};
constexpr Bits bits = {1, 2, 3, 4};
constexpr Signed with_sign = {-3, 300, -7};

IS(4, sizeof(Bits))
IS(8, sizeof(Straddle))
IS(4, sizeof(MixedBits))
IS(7, sizeof(Gaps))
IS(8, sizeof(Flags))
IS(5, sizeof(PackedBits))
IS(8, sizeof(Derived))
IS(12, sizeof(OnPlain))
IS(8, sizeof(OnHidden))
IS(8, sizeof(OnDefaulted))
IS(12, sizeof(Third))
IS(12, sizeof(HoldsBase))
IS(1, sizeof(Empty))
IS(4, sizeof(OnEmpty))
IS(8, sizeof(Clash))
IS(8, sizeof(TwoEmpty))
IS(16, sizeof(OnWideEmpty))
IS(16, sizeof(Virtual))
IS(16, sizeof(OnVirtual))
IS(16, sizeof(LateTable))
IS(24, sizeof(SecondTable))
IS(32, sizeof(Mixed))
IS(96, sizeof(Nested))
IS(8, sizeof(Flexible))
IS(1, sizeof(Statics))
IS(24, sizeof(Refers))
IS(24, sizeof(Pointers))
IS(8, sizeof(Either))
IS(4, sizeof(BitUnion))
IS(13, sizeof(Packed))
IS(5, sizeof(PackedAfter))
IS(6, sizeof(PackedAligned))
IS(8, sizeof(PackedField))
IS(9, sizeof(PackedStandard))
IS(3, sizeof(PackedShort))
IS(8, sizeof(PackedKeeps))
IS(14, sizeof(HoldsPacked))
IS(14, sizeof(Pack2))
IS(18, sizeof(Pack2Vector))
IS(6, sizeof(Pack2Bits))
IS(10, sizeof(Pack2Of<double>))
IS(6, sizeof(Pack1))
IS(10, sizeof(Pack2Again))
IS(16, sizeof(Unpacked))
IS(16, sizeof(Aligned16))
IS(32, sizeof(Twice))
IS(16, sizeof(Widest))
IS(32, sizeof(AlignedField))
IS(8, sizeof(OneOfTwo))
IS(8, sizeof(AlignedAs))
IS(4, sizeof(AlignedFloat))
IS(1, sizeof(AlignedName))
IS(32, sizeof(HoldsAligned))
IS(6, sizeof(HoldsLoose))
IS(32, sizeof(HoldsRow))
IS(8, sizeof(Wide))
IS(4, sizeof(High))
IS(8, sizeof(Both))
IS(4, sizeof(Small))
IS(1, sizeof(Byte))
IS(2, sizeof(Scoped))
IS(1, sizeof(Tiny))
IS(2, sizeof(char16_t))
IS(4, sizeof(char32_t))
IS(4, sizeof(wchar_t))
IS(16, sizeof(__int128))
IS(8, sizeof(int_fast16_t))
IS(1, sizeof(uint_least8_t))
IS(8, sizeof(intmax_t))
IS(1, sizeof(std::byte))
IS(12, sizeof(dim3))
IS(3, sizeof(char3))
IS(6, sizeof(short3))
IS(24, sizeof(long3))
IS(32, sizeof(double4_16a))
IS(32, sizeof(ulonglong4_32a))
IS(4, sizeof(half2))
IS(4, sizeof(__nv_bfloat162))
IS(1, sizeof(__nv_fp8_e4m3))
IS(2, sizeof(__nv_fp8x2_e5m2))
IS(4, sizeof(__nv_fp8x4_e4m3))
IS(4, sizeof(__half2_raw))
IS(8, sizeof(cudaTextureObject_t))
IS(16, sizeof(Vec<half, 8>))
IS(16, sizeof(unsigned __int128))
IS(10, sizeof(std::array<short, 5>))
IS(16, sizeof(std::pair<char, double>))
IS(48, sizeof(int[3][4]))
IS(8, sizeof(float (*)[4]))
IS(2, sizeof(std::make_unsigned_t<short>))
IS(8, sizeof(std::make_signed<size_t>::type))
IS(8, sizeof(std::common_type_t<int, double>))
IS(1, sizeof(std::common_type_t<char, char>))
IS(8, sizeof(std::common_type_t<char, short, long>))
IS(2, sizeof(std::underlying_type_t<Scoped>))
IS(8, sizeof(std::decay_t<int[4]>))
IS(8, sizeof(std::remove_extent_t<int[4][2]>))
IS(8, sizeof(std::conditional_t<(sizeof(long) > 4), double, float>))
IS(8, sizeof(1 ? 1 : 1.0))
IS(1, sizeof(true ? 'a' : 'b'))
IS(8, sizeof(false ? 1l : 'b'))
IS(4, sizeof("abc"))
IS(7, sizeof("a\n\x41\101" "bc"))
IS(3, sizeof("é"))
IS(6, sizeof(text))
IS(1, sizeof('a'))
IS(2, sizeof(u'a'))
IS(4, sizeof(L'a'))
IS(4, sizeof('ab'))
IS(1, sizeof(1 < 2))
IS(4, sizeof('a' + 'b'))
IS(4, sizeof(+'a'))
IS(8, sizeof(1u + 1l))
IS(4, sizeof(1.0f * 2))
IS(8, sizeof(1.0f * 2.0))
IS(8, sizeof(2147483648))
IS(4, sizeof(0x80000000))
IS(8, sizeof(1ull << 3))
IS(4, sizeof(short(1) << 40l))
IS(20, sizeof(table))
IS(12, sizeof(grid[1]))
IS(8, sizeof(nullptr))
IS(8, sizeof(FAR))
IS(4, sizeof(FULL + 1))
IS(4, alignof(Bits))
IS(1, alignof(Gaps))
IS(1, alignof(PackedBits))
IS(1, alignof(Packed))
IS(2, alignof(PackedAligned))
IS(2, alignof(PackedField))
IS(2, alignof(Pack2))
IS(2, alignof(Pack2Vector))
IS(32, alignof(Twice))
IS(8, alignof(AlignedAs))
IS(16, alignof(AlignedFloat))
IS(2, alignof(LooseInt))
IS(8, alignof(AlignedShort))
IS(8, alignof(AlignedName))
IS(16, alignof(Row))
IS(2, alignof(char2))
IS(1, alignof(char3))
IS(8, alignof(short4))
IS(8, alignof(float2))
IS(4, alignof(float3))
IS(16, alignof(double2))
IS(16, alignof(double4_16a))
IS(32, alignof(double4_32a))
IS(32, alignof(longlong4_32a))
IS(4, alignof(half2))
IS(16, alignof(__int128))
IS(16, alignof(Mixed[2]))
IS(16, offsetof(Mixed, q))
IS(24, offsetof(Mixed, q.z))
IS(64, offsetof(Nested, m[1].q))
IS(88, offsetof(Nested, d))
IS(4, offsetof(Gaps, b))
IS(5, offsetof(Straddle, c))
IS(5, offsetof(Derived, c))
IS(8, offsetof(OnPlain, c))
IS(4, offsetof(Clash, a))
IS(12, offsetof(OnVirtual, b))
IS(6, offsetof(PackedField, s))
IS(4, offsetof(PackedKeeps, s))
IS(6, offsetof(Pack2, d))
IS(1, offsetof(OneOfTwo, b))
IS(4, offsetof(OneOfTwo, d))
IS(8, offsetof(Flexible, rest))
IS(17, offsetof(AlignedField, e))
IS(255, UINT8_MAX)
IS(-128, INT8_MIN)
IS(32767, INT16_MAX)
IS(65535, UINT16_MAX)
IS(-32768, SHRT_MIN)
IS(-128, CHAR_MIN)
IS(127, SCHAR_MAX)
IS(-2147483648, INT_MIN)
IS(4294967295, UINT_MAX)
IS(9223372036854775807, LONG_MAX)
IS(9223372036854775807, ULONG_MAX >> 1)
IS(15, ULLONG_MAX >> 60)
IS(2147483647, SIZE_MAX >> 33)
IS(9223372036854775807, PTRDIFF_MAX)
IS(1099511627776, UINT64_C(1) << 40)
IS(24, FLT_MANT_DIG)
IS(1099511627777, FARTHER)
IS(2147483649, ABOVE)
IS(-1, NEGATIVE)
IS(12, TWELVE)
IS(-1, Scoped::B)
IS(200, MANY)
IS(15, 017)
IS(5, 0b101)
IS(1000000, 1'000'000)
IS(16, 0x1p4)
IS(1000, 1e3)
IS(3, bits.c)
IS(4, bits.d)
IS(-3, with_sign.a)
IS(1, with_sign.b - 301 < 0)
IS(300, with_sign.b)
IS(-7, with_sign.c)
IS(-2992, bump())
IS(120, plain.b)
IS(4, table[2])
IS(6, grid[1][2])
IS(10, log2_of(1024))
IS(128, next_power(100))
IS(4, zeros(48))
IS(6227020800, Factorial<13>::value)
IS(1, Kind<char>::value)
IS(2, Kind<int8_t>::value)
IS(0, Kind<int64_t>::value)
IS(1, pick(int64_t(0)))
IS(3, Kind<long long>::value)
IS(2, pick((long long)0))
IS(13, total<char, int, double>)
IS(5, sizeof(table) / sizeof(table[0]))
IS(5, sizeof table / sizeof *table)
IS(28, '\n' + '\a' + '\v')
IS(-1, '\xff')
IS(127, '\177')
IS(131, '\\' + '\'')
IS(24930, 'ab')
IS(256, L'\x100')
IS(233, u'\u00e9')
IS(0, -1 < 0u)
IS(1, -1 < 0l)
IS(1, -1l < 0u)
IS(0, TOP > -1)
IS(1, ZERO - 1 < 0)
IS(300, (unsigned char)200 + (unsigned char)100)
IS(-56, (char)200)
IS(4464, (short)70000)
IS(1, (bool)256)
IS(-2, ~(unsigned char)1)
IS(-3, -7 / 2)
IS(-1, -7 % 2)
IS(-4, -7 >> 1)
IS(2147483644, -7u / 2)
IS(2147483648, 1u << 31)
IS(4294967295, 0u - 1)
IS(4294967295, (true ? -1 : 0u))
IS(3, (true ? 3 : 2.0) / 2 * 2)
IS(2, (int)2.9f)
IS(-2, (int)-2.9)
IS(1, (int)(0.1f * 10))
IS(33554432, (int)(33554433.0f))
IS(1536, (unsigned)(1.5 * 1024))
IS(1, !5 + !!5)
IS(2, (1, 2))
IS(14, 5 ^ 3 | 8 & 12)
IS(6, __builtin_ctz(64))
IS(31, __builtin_clz(1))
IS(63, __builtin_clzll(1))
IS(40, __builtin_ctzl(1ul << 40))
IS(32, __builtin_popcount(-1))
IS(4, __builtin_ffs(8))
IS(8, std::popcount(255u))
IS(9, std::bit_width(256u))
IS(128, std::bit_ceil(100u))
IS(64, std::bit_floor(100u))
IS(5, std::countr_zero(96u))
IS(15, std::countl_zero(uint16_t(1)))
IS(1, std::has_single_bit(64u))
IS(6, std::gcd(12, 18))
IS(12, std::lcm(4, 6))
IS(9, std::max(3, 9))
IS(3, std::min<size_t>(3, 9))
IS(4, cuda::ceil_div(100, 32))
IS(128, cuda::round_up(100, 32))
IS(2147483647, std::numeric_limits<int>::max())
IS(-32768, std::numeric_limits<short>::min())
IS(0, std::numeric_limits<unsigned>::min())
IS(0, std::numeric_limits<uint8_t>::lowest())
IS(127, std::numeric_limits<char>::max())
IS(9223372036854775807, std::numeric_limits<long long>::max())
IS(1, std::numeric_limits<bool>::max())
IS(32, std::numeric_limits<unsigned>::digits)
IS(24, std::numeric_limits<float>::digits)
IS(53, std::numeric_limits<double>::digits)
IS(1, std::numeric_limits<double>::max() > 1e300)
IS(1, std::numeric_limits<double>::epsilon() < 1e-10)
IS(0, std::numeric_limits<float>::is_integer)
IS(0, std::is_same<char, int8_t>::value)
IS(1, std::is_same<signed char, int8_t>::value)
IS(0, std::is_same<long long, int64_t>::value)
IS(1, std::is_same_v<long, int64_t>)
IS(0, std::is_same_v<size_t, unsigned long long>)
IS(0, std::is_same_v<const int, int>)
IS(0, std::is_same_v<wchar_t, int>)
IS(1, std::is_same_v<decltype(1ll), long long>)
IS(1, std::is_same_v<decltype(1ul + 1ll), unsigned long long>)
IS(1, std::is_same_v<decltype(char2().x), signed char>)
IS(1, std::is_same_v<decltype(1.0f + 1), float>)
IS(0, std::is_same_v<__nv_fp8x2_e4m3, __nv_fp8x2_e5m2>)
IS(1, std::is_same_v<std::make_unsigned_t<long long>, unsigned long long>)
IS(1, std::is_same_v<std::remove_cv_t<const volatile int>, int>)
IS(1, std::is_integral_v<char>)
IS(1, std::is_integral_v<unsigned long long>)
IS(0, std::is_integral_v<Small>)
IS(1, std::is_signed_v<char>)
IS(1, std::is_unsigned_v<bool>)
IS(0, std::is_floating_point_v<half>)
IS(1, std::is_pointer_v<int* const>)
IS(1, std::is_const_v<const int>)
IS(0, std::is_const_v<const int*>)
IS(1, std::is_reference_v<int&>)
IS(1, std::is_array_v<int[2]>)
IS(7, std::extent_v<int[2][7], 1>)
IS(16, std::alignment_of<double2>::value)
IS(0, std::conjunction_v<std::true_type, std::is_void<int>>)
IS(8, std::integral_constant<int, 4>{} * 2)
IS(6, std::array<int, 6>{}.size())
struct NoState {};
struct WithPolicy { int count; [[no_unique_address]] NoState policy; };
IS(4, sizeof(WithPolicy))
