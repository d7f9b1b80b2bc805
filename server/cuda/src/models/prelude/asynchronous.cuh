// Asynchronous copies, with the pipelines and barriers that wait for them, as the toolkit's headers build them.

void __pipeline_memcpy_async(void* to, const void* from, size_t bytes, size_t zeros = 0) { __copy_piece(to, from, bytes, bytes - zeros); }
// The instruction takes a constant, and the headers have a case for each up to 8.
void __pipeline_wait_prior(int pending) { __wait_copies(pending < 8 ? pending : 8); }
void __pipeline_arrive_on(void* barrier) { __hand_copies_to_mbarrier(); }
typedef unsigned long long __mbarrier_t, __mbarrier_token_t;

// The threads of a group take the pieces in turn.
void __copy_together(int rank, int threads, void* to, const void* from, int bytes, int width) {
  for (int at = rank * width; at < bytes; at += threads * width) __copy_piece((char*)to + at, (const char*)from + at, width);
}

namespace cuda {

template <size_t Alignment> struct aligned_size_t {
  static constexpr size_t align = Alignment;
  size_t value;
  constexpr aligned_size_t(size_t bytes) : value(bytes) {}
  constexpr operator size_t() const { return value; }
};
template <class T> struct __alignment { static constexpr size_t value = alignof(T); };
template <> struct __alignment<void> { static constexpr size_t value = 1; };
template <class T, class Size> struct __piece { static constexpr int bytes = __alignment<T>::value < 16 ? __alignment<T>::value : 16; };
template <class T, size_t Alignment> struct __piece<T, aligned_size_t<Alignment>> { static constexpr int bytes = Alignment < 16 ? Alignment : 16; };

template <thread_scope Scope, class Completion = void> struct barrier {
  typedef unsigned long long arrival_token;
  unsigned long long state;
  arrival_token arrive(int count = 1) { return __mbarrier_arrive(this, count); }
  void arrive_and_drop() { __mbarrier_arrive_and_drop(this); }
  void arrive_and_wait() { __mbarrier_arrive_and_wait(this); }
  void wait(arrival_token) const { __mbarrier_wait(this); }
  void wait_parity(bool parity) const { __mbarrier_wait_parity(this, parity); }
  template <class Time> bool try_wait_for(arrival_token, Time) { return __mbarrier_try_wait(this); }
  template <class Time> bool try_wait_until(arrival_token, Time) { return __mbarrier_try_wait(this); }
  template <class Time> bool try_wait_parity_for(bool parity, Time) { return __mbarrier_try_wait_parity(this, parity); }
  template <class Time> bool try_wait_parity_until(bool parity, Time) { return __mbarrier_try_wait_parity(this, parity); }
  static constexpr int max() { return (1 << 20) - 1; }
  void __take_copies() { __hand_copies_to_mbarrier(); }
};
template <class Barrier> void init(Barrier* address, int count) { __mbarrier_init(address, count); }

enum class pipeline_role { producer, consumer };
template <thread_scope Scope, unsigned char Stages> struct pipeline_shared_state { unsigned long long barriers[2 * Stages]; unsigned users; };

// A pipeline that threads share has two mbarriers for each stage.
template <thread_scope Scope> struct pipeline {
  void* state;
  void producer_acquire() { __mbarrier_try_wait(state); }
  void producer_commit() { __hand_copies_to_mbarrier(); }
  void consumer_wait() { __mbarrier_try_wait(state); }
  template <class Time> bool consumer_wait_for(Time) { return __mbarrier_try_wait(state); }
  template <class Time> bool consumer_wait_until(Time) { return __mbarrier_try_wait(state); }
  void consumer_release() { __mbarrier_signal(state); }
  bool quit() { return __mbarrier_signal(state); }
  void __take_copies() {}
};
template <> struct pipeline<thread_scope_thread> {
  // The groups that were committed and not yet waited for.
  int pending;
  void producer_acquire() {}
  void producer_commit() { __pipeline_commit(); ++pending; }
  void consumer_wait() { __pipeline_wait_prior(--pending); }
  template <class Time> bool consumer_wait_for(Time) { consumer_wait(); return true; }
  template <class Time> bool consumer_wait_until(Time) { consumer_wait(); return true; }
  void consumer_release() {}
  bool quit() { return true; }
  void __take_copies() {}
};
pipeline<thread_scope_thread> make_pipeline() { return {0}; }
template <class Group, thread_scope Scope, unsigned char Stages>
pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, Stages>* state) { __mbarrier_init(state, 0); group.sync(); return {state}; }
template <class Group, thread_scope Scope, unsigned char Stages, class Role>
pipeline<Scope> make_pipeline(const Group& group, pipeline_shared_state<Scope, Stages>* state, Role) { return make_pipeline(group, state); }
template <unsigned char Pending> void pipeline_consumer_wait_prior(pipeline<thread_scope_thread>& pipe) { __pipeline_wait_prior(Pending); pipe.pending = Pending; }
template <class Barrier> void pipeline_producer_commit(pipeline<thread_scope_thread>&, Barrier&) { __hand_copies_to_mbarrier(); }

template <class T, class Size, class Completion> void memcpy_async(T* to, const void* from, Size bytes, Completion& completion) {
  __copy_together(0, 1, to, from, bytes, __piece<T, Size>::bytes);
  completion.__take_copies();
}
template <class Group, class T, class Size, class Completion> void memcpy_async(const Group& group, T* to, const void* from, Size bytes, Completion& completion) {
  __copy_together(group.thread_rank(), group.size(), to, from, bytes, __piece<T, Size>::bytes);
  completion.__take_copies();
}

namespace device {

template <class Barrier> unsigned long long* barrier_native_handle(Barrier& barrier) { return (unsigned long long*)&barrier; }
template <class Barrier> void barrier_expect_tx(Barrier& barrier, int bytes) { __mbarrier_expect(&barrier, bytes); }
template <class Barrier> unsigned long long barrier_arrive_tx(Barrier& barrier, int count, int bytes) { __mbarrier_expect(&barrier, bytes); return __mbarrier_arrive(&barrier, count); }
template <class Barrier> void memcpy_async_tx(void* to, const void* from, size_t bytes, Barrier& barrier) { __copy_bulk(to, from, bytes, &barrier); }

namespace experimental {
template <class Barrier> void cp_async_bulk_global_to_shared(void* to, const void* from, unsigned bytes, Barrier& barrier) { __copy_bulk(to, from, bytes, &barrier); }
void cp_async_bulk_shared_to_global(void* to, const void* from, unsigned bytes) { __copy_bulk(to, from, bytes); }
#define __TENSOR_COPIES(rank, parameters, ...) \
  template <class Barrier> void cp_async_bulk_tensor_##rank##_global_to_shared(void* to, const void*, __UNWRAP parameters, Barrier& barrier) { __load_tensor(to, &barrier, 0, __VA_ARGS__); } \
  void cp_async_bulk_tensor_##rank##_shared_to_global(const void*, __UNWRAP parameters, const void* from) { __store_tensor(from, 0, __VA_ARGS__); }
#define __UNWRAP(...) __VA_ARGS__
__TENSOR_COPIES(1d, (int a), a)
__TENSOR_COPIES(2d, (int a, int b), a, b)
__TENSOR_COPIES(3d, (int a, int b, int c), a, b, c)
__TENSOR_COPIES(4d, (int a, int b, int c, int d), a, b, c, d)
__TENSOR_COPIES(5d, (int a, int b, int c, int d, int e), a, b, c, d, e)
template <int Pending> void cp_async_bulk_wait_group_read() { __wait_bulk(Pending); }
}

}

// Each qualifier of an instruction is an argument, ahead of its operands.
namespace ptx {

enum __qualifier { sem_acquire, sem_relaxed, sem_release, sem_acq_rel, scope_cta, scope_cluster, scope_gpu, scope_sys };
enum __on_chip { space_shared, space_cluster };
enum __off_chip { space_global };
template <int Value> struct n32_t {};

void mbarrier_init(void* barrier, unsigned count) { __mbarrier_init(barrier, count); }
void mbarrier_inval(void* barrier) { __mbarrier_inval(barrier); }
unsigned long long mbarrier_arrive(void* barrier, unsigned count = 1) { return __mbarrier_arrive(barrier, count); }
unsigned long long mbarrier_arrive(__qualifier, __qualifier, __on_chip, void* barrier, unsigned count = 1) { return __mbarrier_arrive(barrier, count); }
unsigned long long mbarrier_arrive_no_complete(void* barrier, unsigned count) { return __mbarrier_arrive(barrier, count); }
void mbarrier_expect_tx(__qualifier, __qualifier, __on_chip, void* barrier, unsigned bytes) { __mbarrier_expect(barrier, bytes); }
unsigned long long mbarrier_arrive_expect_tx(__qualifier, __qualifier, __on_chip, void* barrier, unsigned bytes) { __mbarrier_expect(barrier, bytes); return __mbarrier_arrive(barrier); }
#define __MBARRIER_WAIT(name) bool name(void* barrier, unsigned long long phase, unsigned = 0) { return __##name(barrier, phase); } \
  bool name(__qualifier, __qualifier, void* barrier, unsigned long long phase, unsigned = 0) { return __##name(barrier, phase); }
__MBARRIER_WAIT(mbarrier_test_wait)
__MBARRIER_WAIT(mbarrier_test_wait_parity)
__MBARRIER_WAIT(mbarrier_try_wait)
__MBARRIER_WAIT(mbarrier_try_wait_parity)
void cp_async_mbarrier_arrive(void*) { __hand_copies_to_mbarrier(); }
void cp_async_mbarrier_arrive_noinc(void* barrier) { __hand_copies_to_mbarrier(); __mbarrier_signal(barrier); }

// A multicast copy fills the same place in the blocks of its mask.
void __multicast(void* to, unsigned blocks) { if (blocks) __cluster_map_shared_rank(to, 0); }
template <class Space> void cp_async_bulk(__on_chip, Space, void* to, const void* from, unsigned bytes, void* barrier, unsigned blocks = 0) { __multicast(to, blocks); __copy_bulk(to, from, bytes, barrier); }
void cp_async_bulk(__off_chip, __on_chip, void* to, const void* from, unsigned bytes) { __copy_bulk(to, from, bytes); }
#define __TENSOR_COPY(rank, ...) \
  void cp_async_bulk_tensor(__on_chip, __off_chip, void* to, const void*, const int (&at)[rank], void* barrier, unsigned blocks = 0) { __multicast(to, blocks); __load_tensor(to, barrier, 0, __VA_ARGS__); } \
  void cp_async_bulk_tensor(__off_chip, __on_chip, const void*, const int (&at)[rank], const void* from) { __store_tensor(from, 0, __VA_ARGS__); }
__TENSOR_COPY(1, at[0])
__TENSOR_COPY(2, at[0], at[1])
__TENSOR_COPY(3, at[0], at[1], at[2])
__TENSOR_COPY(4, at[0], at[1], at[2], at[3])
__TENSOR_COPY(5, at[0], at[1], at[2], at[3], at[4])
template <int Pending> void cp_async_bulk_wait_group(n32_t<Pending>) { __wait_bulk(Pending); }
template <int Pending> void cp_async_bulk_wait_group_read(n32_t<Pending>) { __wait_bulk(Pending); }

// The wait that must follow an arrival stands for the whole barrier.
void barrier_cluster_arrive(__qualifier = sem_release) { __threadfence_cluster(); }
void barrier_cluster_wait(__qualifier = sem_acquire) { __sync_cluster(); }
template <class T> T* mapa(__on_chip, const T* address, unsigned rank) { return (T*)__cluster_map_shared_rank(address, rank); }
bool elect_sync(unsigned mask) { return __lane_id() == (mask == 0xffffffff ? 0 : __ffs(mask) - 1); }

}

}

namespace cooperative_groups {

// Where the type promises less than 4 bytes, the library looks at the addresses.
template <class Group, class T, class Size> void memcpy_async(const Group& group, T* to, const void* from, Size bytes) {
  constexpr int promised = cuda::__piece<T, Size>::bytes;
  __copy_together(group.thread_rank(), group.size(), to, from, bytes, promised < 4 ? __copy_width(to, from, (size_t)bytes) : promised);
  __pipeline_commit();
}
template <class Group, class T, class Size, class Other> void memcpy_async(const Group& group, T* to, Size room, const T* from, Other count) {
  size_t elements = (size_t)room < (size_t)count ? (size_t)room : (size_t)count;
  constexpr int promised = cuda::__piece<T, Size>::bytes;
  __copy_together(group.thread_rank(), group.size(), to, from, elements * sizeof(T), promised < 4 ? __copy_width(to, from, elements * sizeof(T)) : promised);
  __pipeline_commit();
}
template <unsigned Pending, class Group> void wait_prior(const Group& group) { __pipeline_wait_prior(Pending); group.sync(); }
template <class Group> void wait(const Group& group) { __pipeline_wait_prior(0); group.sync(); }

}
