//! Text that makes no sense never panics, and whatever it gives stands inside it.

use warplens_cuda::python::embedded;

use crate::{Random, lowered, on_large_stack, rounds, text_of, unit};

const CPP: &str = "( ) ( ) { } [ ] < > , ; ; : :: = * & . -> ... <<< >>> ~ + ? # ## \n \n \" ' \\ é a a k T DECL 0 1.5 int \
    unsigned void auto const static struct union enum class template typename typedef using namespace operator \
    sizeof decltype return if else for while do switch case goto new this extern requires asm alignas __global__ \
    __device__ __shared__ __launch_bounds__ __attribute__ _Pragma __VA_OPT__ \n#define \n#if \n#else\n \n#endif\n \
    \n#pragma dim3 float4 min atomicAdd __shfl_sync cudaLaunchKernel cudaLaunchKernelEx std::pair threadIdx";

const PYTHON: &str = "' \" ''' f' r' { } {{ % %s %(a)s $a ${ \\ \\n é \n ( ) [ ] , + = += a a 1 . .format( .replace( \
    .substitute( .join( __global__ RawKernel( .get_function( block= def";

fn soup(random: &mut Random, words: &str) -> String {
    let words: Vec<&str> = words.split(' ').collect();
    (0..1 + random.below(12)).map(|_| [words[random.below(words.len())], " "].concat()).collect()
}

fn check_cpp(text: &str) {
    let opened = std::panic::catch_unwind(|| {
        let unit = unit(text);
        for kernel in lowered(&unit) {
            assert!(text_of(&unit, kernel.span).contains(text_of(&unit, kernel.name_span)));
            assert!(kernel.skipped.iter().all(|skipped| text.contains(text_of(&unit, skipped.span))));
        }
    });
    assert!(opened.is_ok(), "{text}");
}

#[test]
fn a_word_after_a_macro_at_the_end_of_a_file() {
    check_cpp("DECL(09)y\n");
}

#[test]
fn random_cpp() {
    const FRAMES: [&str; 7] = [
        "$",
        "$ __global__ void k(T* p) { a(p); T t; DECL(a); }",
        "__global__ void k(int* a) { $ }",
        "__global__ void k(int* a) { a[0] = $; }",
        "template <class T> __global__ void k($) {} void a() { k<int><<<1, 1>>>(0); }",
        "struct T { $ }; __global__ void k(T* p) { p->a = T(1).a(); }",
        "__global__ void k() {} void a() { k<<<$>>>(); }",
    ];
    on_large_stack(|| {
        let mut random = Random(2);
        (0..rounds(3000))
            .for_each(|round| check_cpp(&FRAMES[round % FRAMES.len()].replace('$', &soup(&mut random, CPP))));
    });
}

#[test]
fn random_python() {
    const FRAMES: [&str; 4] = [
        "RawKernel('__global__ @' % a)",
        "RawKernel(f'''__global__ @''')",
        "a = '__global__'\n@\nRawKernel(a)",
        "RawKernel('__global__ @'.format(1))",
    ];
    let mut random = Random(3);
    for round in 0..rounds(1000) {
        let text = FRAMES[round % FRAMES.len()].replace('@', &soup(&mut random, PYTHON));
        for source in embedded(&text) {
            let is_inside =
                |(at, character): (usize, char)| text.get(source.to_python(at..at + character.len_utf8())).is_some();
            assert!(source.text.char_indices().all(is_inside), "{text}");
        }
    }
}
