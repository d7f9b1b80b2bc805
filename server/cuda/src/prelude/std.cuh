// The parts of the standard library that choose types and sizes.

namespace std {

template <class T, T V> struct integral_constant {
  static constexpr T value = V;
  using value_type = T;
  using type = integral_constant;
  constexpr operator T() const { return V; }
  constexpr T operator()() const { return V; }
};
template <bool B> using bool_constant = integral_constant<bool, B>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;

template <class A, class B> struct is_same : false_type {};
template <class A> struct is_same<A, A> : true_type {};
template <class A, class B> constexpr bool is_same_v = is_same<A, B>::value;
template <bool B, class Yes, class No> struct conditional { using type = Yes; };
template <class Yes, class No> struct conditional<false, Yes, No> { using type = No; };
template <bool B, class Yes, class No> using conditional_t = typename conditional<B, Yes, No>::type;
template <bool B, class T = void> struct enable_if { using type = T; };
template <class T> struct enable_if<false, T> {};
template <bool B, class T = void> using enable_if_t = typename enable_if<B, T>::type;
template <class... T> using void_t = void;
template <class T> struct type_identity { using type = T; };
template <class T> T&& declval();

template <class T> struct remove_const { using type = T; };
template <class T> struct remove_const<const T> { using type = T; };
template <class T> struct remove_cv : remove_const<T> {};
template <class T> struct remove_cv<volatile T> : remove_const<T> {};
template <class T> struct remove_reference { using type = T; };
template <class T> struct remove_reference<T&> { using type = T; };
template <class T> struct remove_reference<T&&> { using type = T; };
template <class T> struct remove_pointer { using type = T; };
template <class T> struct remove_pointer<T*> { using type = T; };
template <class T> using remove_const_t = typename remove_const<T>::type;
template <class T> using remove_cv_t = typename remove_cv<T>::type;
template <class T> using remove_reference_t = typename remove_reference<T>::type;
template <class T> using remove_pointer_t = typename remove_pointer<T>::type;
template <class T> using remove_cvref_t = remove_cv_t<remove_reference_t<T>>;
template <class T> using decay_t = remove_cvref_t<T>;
template <class T> struct decay { using type = decay_t<T>; };

template <class T, class... Among> constexpr bool __is_any = (is_same_v<remove_cv_t<T>, Among> || ...);
template <class T> constexpr bool is_floating_point_v = __is_any<T, float, double>;
template <class T> constexpr bool is_unsigned_v = __is_any<T, bool, uint8_t, uint16_t, uint32_t, uint64_t>;
template <class T> constexpr bool is_signed_v = __is_any<T, int8_t, int16_t, int32_t, int64_t, float, double>;
template <class T> constexpr bool is_arithmetic_v = is_signed_v<T> || is_unsigned_v<T>;
template <class T> constexpr bool is_integral_v = is_arithmetic_v<T> && !is_floating_point_v<T>;
template <class T> constexpr bool is_pointer_v = !is_same_v<remove_cv_t<T>, remove_pointer_t<remove_cv_t<T>>>;
template <class T> constexpr bool is_void_v = __is_any<T, void>;
template <class T> struct is_floating_point : bool_constant<is_floating_point_v<T>> {};
template <class T> struct is_unsigned : bool_constant<is_unsigned_v<T>> {};
template <class T> struct is_signed : bool_constant<is_signed_v<T>> {};
template <class T> struct is_arithmetic : bool_constant<is_arithmetic_v<T>> {};
template <class T> struct is_integral : bool_constant<is_integral_v<T>> {};
template <class T> struct is_pointer : bool_constant<is_pointer_v<T>> {};

template <class T> struct numeric_limits {
  static constexpr int digits = 8 * sizeof(T) - is_signed_v<T>;
  static constexpr T max() { if (is_integral_v<T>) return T(~0ull >> (64 - digits)); else return T(FLT_MAX); }
  static constexpr T lowest() { if (is_integral_v<T>) return T(~max()); else return -max(); }
  static constexpr T min() { if (is_integral_v<T>) return lowest(); else return T(FLT_MIN); }
  static constexpr T infinity() { return T(INFINITY); }
  static constexpr T epsilon() { return T(FLT_EPSILON); }
  static constexpr T quiet_NaN() { return T(NAN); }
};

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

namespace cuda { namespace std = ::std; }
// CuPy puts it in the global namespace.
using std::complex;
namespace thrust { using std::complex; using std::conj; using std::norm; using std::pair; using std::make_pair; using std::swap; }
