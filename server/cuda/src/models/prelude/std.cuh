// The parts of the standard library that choose types and sizes.

namespace std {

template <class T, size_t N> struct array {
  T elements[N];
  using value_type = T;
  constexpr T& operator[](size_t index) const { return elements[index]; }
  constexpr T& at(size_t index) const { return elements[index]; }
  constexpr T* data() const { return (T*)elements; }
  static constexpr size_t size() { return N; }
};
template <class A, class B> struct pair { A first; B second; };
template <class A, class B> constexpr pair<A, B> make_pair(A first, B second) { return {first, second}; }
template <class... T> struct tuple {};
template <class A> struct tuple<A> { A a; };
template <class A, class B> struct tuple<A, B> { A a; B b; };
template <class A, class B, class C> struct tuple<A, B, C> { A a; B b; C c; };
template <class A, class B, class C, class D> struct tuple<A, B, C, D> { A a; B b; C c; D d; };
template <class A, class B, class C, class D, class E> struct tuple<A, B, C, D, E> { A a; B b; C c; D d; E e; };
template <class A, class B, class C, class D, class E, class F, class... Rest> struct tuple<A, B, C, D, E, F, Rest...> {
  A a; B b; C c; D d; E e; tuple<F, Rest...> rest;
};
template <class... T> constexpr tuple<T...> make_tuple(T... values) { return {values...}; }
template <size_t I, class... T> constexpr auto& get(const tuple<T...>& t) {
  if (I == 0) return t.a; else if (I == 1) return t.b; else if (I == 2) return t.c; else if (I == 3) return t.d; 
  else if (I == 4) return t.e; else return get<I - 5>(t.rest);
}
template <size_t I, class A, class B> constexpr auto& get(const pair<A, B>& p) { if (I == 0) return p.first; else return p.second; }
struct nullopt_t {};
constexpr nullopt_t nullopt = {};
template <class T> struct optional {
  T held;
  bool engaged;
  using value_type = T;
  constexpr optional(nullopt_t = {}) : engaged(false) {}
  constexpr optional(const T& value) : held(value), engaged(true) {}
  template <class U> constexpr optional(const optional<U>& other) : held(other.held), engaged(other.engaged) {}
  constexpr bool has_value() const { return engaged; }
  constexpr explicit operator bool() const { return engaged; }
  constexpr bool operator==(nullopt_t) const { return !engaged; }
  constexpr bool operator!=(nullopt_t) const { return engaged; }
  constexpr T& value() const { return held; }
  constexpr T& operator*() const { return held; }
  constexpr T* operator->() const { return (T*)&held; }
  template <class U> constexpr T value_or(U other) const { return engaged ? held : T(other); }
  template <class... A> constexpr T& emplace(A... arguments) { engaged = true; return held = T(arguments...); }
  constexpr void reset() { engaged = false; }
};
template <class T> constexpr optional<T> make_optional(T value) { return value; }
template <size_t Bytes, size_t Align = 16> struct aligned_storage { struct alignas(Align) type { unsigned char bytes[Bytes]; }; };
template <size_t Bytes, size_t Align = 16> using aligned_storage_t = typename aligned_storage<Bytes, Align>::type;
template <class T = void> struct plus { template <class A> constexpr A operator()(A a, A b) const { return a + b; } };
template <class T = void> struct multiplies { template <class A> constexpr A operator()(A a, A b) const { return a * b; } };
template <class T, T... Values> struct integer_sequence { static constexpr size_t size() { return sizeof...(Values); } };
template <size_t... Values> using index_sequence = integer_sequence<size_t, Values...>;
template <class T, T N, T... Values> struct __count : __count<T, N - 1, N - 1, Values...> {};
template <class T, T... Values> struct __count<T, 0, Values...> { using type = integer_sequence<T, Values...>; };
template <class T, T N> using make_integer_sequence = typename __count<T, N>::type;
template <size_t N> using make_index_sequence = make_integer_sequence<size_t, N>;

template <class F, class T, size_t... I> constexpr auto __apply(F f, T t, index_sequence<I...>) { return f(get<I>(t)...); }
template <class F, class... T> constexpr auto apply(F f, tuple<T...> t) { return __apply(f, t, make_index_sequence<sizeof...(T)>{}); }
template <class A, class B> constexpr auto tuple_cat(A a, B b) {
  return apply([&](auto... x) { return apply([&](auto... y) { return make_tuple(x..., y...); }, b); }, a);
}
template <class T> constexpr void swap(T& a, T& b) { T held = a; a = b; b = held; }
template <class T> constexpr T clamp(T value, T low, T high) { return ::min(::max(value, low), high); }
template <class T, size_t N> constexpr size_t size(const T (&)[N]) { return N; }

template <class T> constexpr T gcd(T a, type_identity_t<T> b) { while (b != 0) { T rest = a % b; a = b; b = rest; } return a; }
template <class T> constexpr T lcm(T a, type_identity_t<T> b) { return a / gcd(a, b) * b; }
template <class T> constexpr int popcount(T value) { return __popcll(value); }
template <class T> constexpr int bit_width(T value) { return 64 - __clzll(value); }
template <class T> constexpr int countl_zero(T value) { return 8 * sizeof(T) - bit_width(value); }
template <class T> constexpr int countr_zero(T value) { return value == 0 ? 8 * sizeof(T) : __ffsll(value) - 1; }
template <class T> constexpr bool has_single_bit(T value) { return popcount(value) == 1; }
template <class T> constexpr T bit_floor(T value) { return value == 0 ? 0 : T(1) << (bit_width(value) - 1); }
template <class T> constexpr T bit_ceil(T value) { return value <= 1 ? 1 : T(1) << bit_width(T(value - 1)); }
enum class byte : unsigned char {};

template <class T> struct alignas(2 * sizeof(T)) complex {
  T real_, imag_;
  using value_type = T;
  complex() = default;
  complex(T real, T imag = 0) : real_(real), imag_(imag) {}
  T real() const { return real_; }
  T imag() const { return imag_; }
  void real(T value) { real_ = value; }
  void imag(T value) { imag_ = value; }
  complex operator-() const { return {-real_, -imag_}; }
  complex operator/(T b) const { return {real_ / b, imag_ / b}; }
  template <class U> complex(complex<U> other) : real_(other.real_), imag_(other.imag_) {}
  complex operator/(complex b) const { return *this * complex(b.real_, -b.imag_) / (b.real_ * b.real_ + b.imag_ * b.imag_); }
  bool operator==(complex b) const { return real_ == b.real_ && imag_ == b.imag_; }
  bool operator!=(complex b) const { return !(*this == b); }
  complex& operator/=(complex b) { *this = *this / b; return *this; }
  complex& operator+=(complex b) { *this = *this + b; return *this; }
  complex& operator-=(complex b) { *this = *this - b; return *this; }
  complex& operator*=(complex b) { *this = *this * b; return *this; }
  friend complex operator+(complex a, complex b) { return {a.real_ + b.real_, a.imag_ + b.imag_}; }
  friend complex operator-(complex a, complex b) { return {a.real_ - b.real_, a.imag_ - b.imag_}; }
  friend complex operator*(complex a, T b) { return {a.real_ * b, a.imag_ * b}; }
  friend complex operator*(T a, complex b) { return b * a; }
  friend complex operator*(complex a, complex b) {
    return {a.real_ * b.real_ - a.imag_ * b.imag_, a.real_ * b.imag_ + a.imag_ * b.real_};
  }
};
template <class T> T norm(complex<T> a) { return a.real_ * a.real_ + a.imag_ * a.imag_; }
template <class T> T abs(complex<T> a) { return sqrt(norm(a)); }
template <class T> complex<T> conj(complex<T> a) { return {a.real_, -a.imag_}; }

}

namespace cuda {
namespace std = ::std;
template <class A, class B> constexpr auto ceil_div(A a, B b) { return (a + b - 1) / b; }
template <class A, class B> constexpr auto round_up(A a, B b) { return (a + b - 1) / b * b; }
template <class A, class B> constexpr auto round_down(A a, B b) { return a / b * b; }
}
// CuPy puts it in the global namespace.
using std::complex;
