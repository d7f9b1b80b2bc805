//! The statements, expressions and types of a kernel's body.

use warplens_ir::SkipKind;

use warplens_ir::visit::{self, Node};
use warplens_ir::{PlaceKind, StmtKind};

use crate::{assert_holds, check, check_body, lowered, text_of, unit};

#[test]
fn comparisons_are_not_templates() {
    check_body("", "int x = *p; if (x < 0 || x > (n - 1)) return;", &["if ((x < 0) || (x > (n - 1))) return"]);
    check_body("__device__ int lo, hi;", "a[0] = lo < n && hi > -n;", &["((lo < n) && (hi > -n))"]);
    check_body("", "int2 v = {n, n}; a[0] = v.x < n && v.y > (n / 2);", &["((v.0 < n) && (v.4 > (n / 2)))"]);
    check_body("", "a[0] = min(n < 3, n > (4));", &["(i32((n < 3)) min i32((n > 4)))"]);
}

#[test]
fn parentheses_are_casts_only_around_types() {
    check_body(
        "const int K = 3;",
        "p[n * (K) + n * 32] = (n) * 2 - (p[1]) - 1;",
        &["((n * 3) + (n * 32))", "(((n * 2) - *(p + 1 x4)) - 1)"],
    );
    check_body("typedef float real;", "a[0] = (real) *p + (real) -n + (real)(n);", &["((f32(*p) + f32(-n)) + f32(n))"]);
    check_body("__device__ int f(int a, int b) { return a; }", "p[0] = (f)(n, 2);", &["f(n, 2)"]);
    check_body(
        "",
        "p[0] = sizeof(n) * n + sizeof(a[0]) - 1 + sizeof(double3) + sizeof *a;",
        &["(((((4 * u64(n)) + 4) - 1) + 24) + 4)"],
    );
}

#[test]
fn a_cast_may_follow_a_comparison() {
    check_body(
        "typedef float T;",
        "p[0] = a[0] > (T)0; p[1] = a[0] > (T)(n); p[2] = a[0] > (T)-n;",
        &["> f32(0))", "> f32(n))", "> f32(-n))"],
    );
}

#[test]
fn template_arguments_are_types_only_where_they_name_one() {
    let constants = "template <int N> constexpr int v = N; constexpr int A = 2, B = 3, T[] = {7, 8}; constexpr int f(int x) { return x; }";
    let body = "int all[] = {v<A * (B)>, v<A * sizeof(A)>, v<A & (B)>, v<T[1]>, v<f(B)>, v<int(A)>, v<A * ((B) + 1)>, v<A * (f(B)) * (A)>};";
    check_body(constants, body, &["{0: 6, 4: 8, 8: 2, 12: 8, 16: 3, 20: 2, 24: 8, 28: 12}"]);
}

#[test]
fn calls_are_not_declarations() {
    check_body(
        "",
        "reinterpret_cast<float4*>(a)[n] = reinterpret_cast<float4&>(a[4]);",
        &["*(a + n x16) = *&*(a + 4 x4)"],
    );
    check_body(
        "",
        "int w = n; dim3 shape(w, n); int copy(w); float (*row)[8] = (float (*)[8])a; row[w][1] = 0;",
        &["{0: u32(w), 4: u32(n), 8: 1}", "i32 copy = w", "*(row + w x32)[1]"],
    );
}

#[test]
fn a_member_is_read_alike_wherever_it_stands() {
    let types = "struct In { int x, y; }; struct S { int k; In in; int row[2]; \
                 template <int N> __device__ int get() { return N; } };";
    let check = |body: &str, expected: &[&str]| check_body(types, &format!("S s; {body}"), expected);
    check("s.k = n; s.k <<= 1; p[s.k] = -s.in.y + (s.k) - 1;", &["s.0 = n", "*(p + s.0 x4) = ((-s.4.4 + s.0) - 1)"]);
    check("s.in.x = s.row[1]; s.row[0] = s.get<3>();", &["s.4.0 = s.12[1]", "s.12[0] = get"]);
    check("S* q = &s; p[0] = q->in.y; p[1] = sizeof(s.in) * (int)s.k;", &["= *q.4.4", "(8 * u64(s.0))"]);
}

#[test]
fn a_pragma_stays_with_its_loop() {
    let body = "for (int r = 0; r < 4; ++r)\n#pragma unroll 2 * N\nfor (int c = 0; c < 4; ++c) a[r] = c;\n_Pragma(\"unroll\") while (n) --n;";
    check_body("#define N 2", body, &["r := (_ + 1)) By(4) for (i32 c", "Fully for (bool(n); )"]);
}

#[test]
fn conversions_follow_cpp() {
    check_body("", "a[0] = a[1] * 0.1 + n;", &["f32(((f64(*(a + 1 x4)) * 0.1) + f64(n)))"]);
    check_body(
        "",
        "unsigned char c = n; p[0] = c << 1; p[1] = -1 < 1u; p[2] = 7u - 8 >> 28;",
        &["(i32(c) << 1)", "1 x4) = 0", "2 x4) = 15"],
    );
    check_body("", "long long d = &a[n] - a; a -= n;", &["((&*(a + n x4) - a) / 4)", "a := (_ + n x-4)"]);
    check_body(
        "",
        "a[0] = exp(a[1]) + sqrt(n) + __expf(2.0) + pow(a[2], 2);",
        &["f64(Math(Heavy(\"exp\"))(*(a + 1 x4)))", "(f64(n))", "(f32(2.0))", "x4), 2)"],
    );
}

#[test]
fn structs_have_their_real_layout() {
    let types = "struct Base { char tag; };
        struct __align__(16) Body : Base { double mass; float3 at; union { int i; short s[2]; }; };
        typedef struct { char c; int i; } __attribute__((packed)) Packed;";
    check_body(
        types,
        "Body* b = (Body*)a; b[n].at.z = b->s[1]; ((Packed*)a)[n].i = 0;",
        &["*(b + n x32).16.8 = f32(*b.28[1])", "*(a + n x5).1 = 0"],
    );
}

#[test]
fn methods_operators_and_constructors_are_calls() {
    let types = "struct Row { float* at; int step = 2;
          __device__ Row(float* from) : at(from) {}
          __device__ float& operator[](int i) const;
          __device__ operator float*() { return at; } };
        __device__ float& Row::operator[](int i) const { return at[i * step]; }
        __device__ float2 operator+(float2 l, float2 r) { return make_float2(l.x + r.x, l.y); }";
    let expected = [
        "Row(&row, a)",
        "*this.0 = from; *this.8 = 2;",
        "*operator[](&row, n) = operator+(",
        "pointer q = operator cast(&row)",
    ];
    check_body(types, "Row row(a); row[n] = (float2{1, 2} + float2{}).y; float* q = row;", &expected);
}

#[test]
fn an_anonymous_union_names_its_parts() {
    check_body(
        "",
        "union { float real; int bits; }; real = *a; *p = bits;",
        &["pointer bits = &.0; *real = *a; *p = *bits;"],
    );
}

#[test]
fn shared_memory_in_every_form() {
    let wrapper = "template <class T> struct Dynamic { __device__ operator T*() { extern __shared__ int pool[]; return (T*)pool; } };";
    let body = "__shared__ __align__(16) volatile float tile[4][2 + 1], other[2]; double* d = Dynamic<double>(); d[n] = tile[1][2];";
    check_body(
        wrapper,
        body,
        &["Shared [[f32; 3]; 4] tile; Shared [f32; 2] other;", "DynamicShared [i32; ?] pool", "*(d + n x8)"],
    );
}

#[test]
fn lambdas_ranges_and_bindings() {
    check_body(
        "",
        "auto at = [&](auto i) -> float& { return a[i * n]; }; at(2) = 1;",
        &["*lambda(2) = f32(1)", "lambda(i) { return &*(a + (i * n) x4); }"],
    );
    check_body("", "float v[3]; for (auto& e : v) e = 0;", &["(a temporary < 3)", "pointer e = &v[a temporary]"]);
    check_body("", "auto [x, y] = make_int2(n, 2); p[y] = x;", &["pointer y = &.4", "*(p + *y x4) = *x"]);
}

#[test]
fn the_toolkit_is_built_in() {
    check_body(
        "",
        "a[0] = __shfl_down_sync(~0u, __ldg(a + n), 1, 16);",
        &["(LaneMask(4294967295); Shuffle(Down)(*(a + n x4), 1, 16))"],
    );
    check_body(
        "",
        "atomicSub(p, n); __stcs(a, 1.0f); n = __syncthreads_count(n);",
        &["Atomic(Add, Grid)(p, -n)", "*a = 1.0f", "n = Vote(Count, Block)(n)"],
    );
    check_body(
        "",
        "half h = __hadd(__float2half(*a), 1); half2 v = __floats2half2_rn(1, 2); *a = __low2float(__hmul2(v, v));",
        &["(f16(*a) + f16(1))", "half2:4 v ="],
    );
    let groups =
        "auto tile = cg::tiled_partition<16>(cg::this_thread_block()); p[tile.thread_rank()] = 0; cg::sync(tile);";
    check_body("namespace cg = cooperative_groups;", groups, &["(thread_rank() % 16)", "Barrier(Warp)()"]);
}

#[test]
fn complex_numbers_are_pairs() {
    let body = "auto* z = (thrust::complex<float>*)a; z[n].real(abs(z[0] * z[1])); *a = std::abs(*a) + cuCabsf(cuCdivf(*(cuComplex*)a, float2{}));";
    check_body("", body, &["real(&*(z + n x8), abs(operator*(", "Math(Abs)(*a) + cuCabs(cuCdiv("]);
}

#[test]
fn assertions_are_assumptions() {
    check_body(
        "",
        "assert(n % 4 == 0 && p); __builtin_assume(n);",
        &["Assume((((n % 4) == 0) && bool(p)))", "Assume(bool(n))"],
    );
}

#[test]
fn libraries_and_assembly_are_opaque_and_counted() {
    let opaque = |body: &str, expected: &[&str]| {
        let kernels =
            lowered(&unit(&format!("using namespace nvcuda; __global__ void k(float* a, int* p, int n) {{ {body} }}")));
        assert_holds(&kernels[0].program.to_string(), expected);
        assert!(kernels[0].skipped.iter().all(|skipped| skipped.kind == SkipKind::Opaque), "{body}");
        kernels[0].skipped.len()
    };
    let load = "int x; asm volatile(\"ld %0, [%1];\\n\" \"bra ELSEWHERE; bar.sync 0;\" : \"=r\"(x) : \"l\"(a + n) : \"memory\");";
    assert_eq!(opaque(load, &["opaque<asm bar.sync, memory, synchronizes>("]), 1);
    let scan = "typedef cub::BlockScan<int, 128> Scan; __shared__ typename Scan::TempStorage room; int x = *p; Scan(room).Unmodelled(x, x);";
    assert_eq!(opaque(scan, &["Unmodelled, memory, synchronizes>", "&x, &x)"]), 1);
    let product = "wmma::fragment<wmma::accumulator, 16, 16, 16, float> c; for (int i = 0; i < c.num_elements; i++) c.x[i] *= 2; wmma::store_matrix_sync(a, c, n, wmma::mem_row_major);";
    assert_eq!(
        opaque(
            &product.replace("wmma::", "rocwmma::"),
            &["store_matrix_sync, memory, joins the warp>(a, &c, i32(n), $"]
        ),
        1
    );
    assert_eq!(opaque(product, &["FragmentStore("]), 0);
    let private = "float x; asm(\"ex2.approx.f32 %0, %1;\" : \"=f\"(x) : \"f\"(*a)); curandState s; *a = curand_uniform(&s) + clock();";
    assert_eq!(opaque(private, &["Math(Approximate(\"ex2\"))"]), 0);
}

#[test]
fn each_syntax_error_is_listed_where_it_stands() {
    let unit = unit("__global__ void k(float* a int n) {\n  a[0] = 1 + ;\n  a[1] = 0;\n  a[2] = / 2;\n}");
    let kernel = &lowered(&unit)[0];
    let skipped: Vec<_> = kernel.skipped.iter().map(|skipped| (text_of(&unit, skipped.span), skipped.kind)).collect();
    assert_eq!(
        skipped,
        [
            ("a[0] = 1 + ;", SkipKind::SyntaxError),
            ("a[2] = / 2;", SkipKind::SyntaxError),
            ("(float* a int n)", SkipKind::SyntaxError)
        ]
    );
}

#[test]
fn a_warp_barrier_carries_its_mask() {
    check_body("", "__syncwarp(); __syncwarp(0xff);", &["Barrier(Warp)(); Barrier(Warp)(LaneMask(255))"]);
}

#[test]
fn a_choice_between_places_is_a_place() {
    let body = "int x = 0, y = 0; (n ? x : y) += 2; int& r = n ? x : *p; bump(n ? x : y); *p = n ? x : y;";
    check_body(
        "void bump(int& i) { i++; }",
        body,
        &["*(bool(n) ? &x : &y) := ", "r = &*(bool(n) ? &x : &*p)", "= (bool(n) ? x : y)"],
    );
}

#[test]
fn an_operation_between_threads_has_its_mode_and_scope() {
    for (call, expected) in [
        ("__shfl_sync(~0u, n, 1)", "Shuffle(Index)(n, 1)"),
        ("__shfl_up(n, 1)", "Shuffle(Up)(n, 1)"),
        ("__shfl_xor_sync(~0u, n, 1, 8)", "Shuffle(Xor)(n, 1, 8)"),
        ("__ballot_sync(~0u, n)", "Vote(Ballot, Warp)(n)"),
        ("__reduce_max_sync(~0u, n)", "Vote(Reduce(Some(Max)), Warp)(n)"),
        ("__syncthreads_or(n)", "Vote(Any, Block)(n)"),
        ("cg::tiled_partition<8>(cg::this_thread_block()).all(n)", "Vote(All, Warp)(holds, 8)"),
        (
            "cg::reduce(cg::tiled_partition<32>(cg::this_thread_block()), n, cg::less<int>())",
            "Vote(Reduce(Some(Min)), Warp)(value, 32)",
        ),
        ("atomicXor_block(p, 1)", "Atomic(Xor, Block)(p, 1)"),
        ("atomicDec_system(p, 7)", "Atomic(Decrement, System)(p, 7)"),
        ("__threadfence()", "Fence(Memory(Grid))()"),
        ("__pipeline_commit()", "Fence(Commit(Copies))()"),
        ("asm(\"fence.acq_rel.cluster;\")", "Fence(Memory(Cluster))()"),
        ("asm(\"cp.async.commit_group;\")", "Fence(Commit(Copies))()"),
        ("cg::this_cluster().sync()", "Barrier(Cluster)()"),
        ("cg::this_grid().sync()", "Barrier(Grid)()"),
    ] {
        check_body("namespace cg = cooperative_groups;", &format!("{call};"), &[expected]);
    }
}

#[test]
fn a_cap_on_registers_is_read() {
    let kernels =
        lowered(&unit("constexpr int N = 16; __global__ void __maxnreg__(2 * N) a() {} __global__ void b() {}"));
    assert_eq!([kernels[0].max_registers, kernels[1].max_registers], [Some(32), None]);
}

#[test]
fn accessors_have_a_last_stride_of_one() {
    let text = "__global__ void k(torch::PackedTensorAccessor32<double, 2, torch::RestrictPtrTraits> t) { t[blockIdx.x][threadIdx.x] = 0; }";
    check(text, &["return &*(*this.0 + i x8);"]);
}

#[test]
fn what_is_not_understood_is_listed_with_its_place() {
    let unit =
        unit("__global__ void k(float* a, Mystery* m) {\n  a[helper(1)] = MISSING;\n  m[2].x = 0;\n  goto out;\n}");
    let kernel = &lowered(&unit)[0];
    let skipped: Vec<_> =
        kernel.skipped.iter().map(|skipped| (text_of(&unit, skipped.span), &*skipped.reason)).collect();
    for expected in [
        ("helper(1)", "`helper` is not defined"),
        ("m[2]", "the size of `Mystery` is not known"),
        ("goto out;", "`goto` is not followed"),
    ] {
        assert!(skipped.contains(&expected), "{skipped:?}");
    }
    assert!(kernel.program.to_string().contains("= $MISSING"));
}

#[test]
fn a_type_from_a_missing_header_is_guessed_only_for_an_index() {
    check_body(
        "",
        "index_t i = threadIdx.x; real r = 0.1; a[i] = r * a[0];",
        &["u32 i = threadIdx.x; opaque r = opaque(0.1);", "(f32(r) * "],
    );
    let vector =
        unit("typedef float wide __attribute__((ext_vector_type(4)));\n__global__ void k(wide* a) { a[1] = a[2]; }");
    assert!(!lowered(&vector)[0].skipped.is_empty());
}

#[test]
fn a_static_table_is_not_local() {
    let kernel = &lowered(&unit("__global__ void k(int* p) { static const int table[] = {1, 2}; *p = table[*p]; }"))[0];
    assert_eq!(kernel.program.variables[1].storage, warplens_ir::Storage::Global);
}

#[test]
fn a_kernel_is_described() {
    let text = "#define REAL float\ntemplate <class T, int N = 64>\nstatic __global__ void __launch_bounds__(N * 2, 3) k(const T* __restrict__ in, REAL* const out) {}";
    let unit = unit(text);
    let kernel = &lowered(&unit)[0];
    assert_eq!(
        (&*kernel.instance, text_of(&unit, kernel.name_span), text_of(&unit, kernel.span)),
        ("k<float, 64>", "k", &text[19..])
    );
    assert_eq!(kernel.launch_bounds.map(|bounds| (bounds.max_threads, bounds.min_blocks)), Some((128, Some(3))));
    assert_eq!((&kernel.attributes[..], &*kernel.parameters[0].ty), (&["static".into()][..], "const float*"));
    let described: Vec<_> =
        kernel.program.variables.iter().map(|one| (&*one.spelling, one.restrict, one.read_only)).collect();
    assert_eq!(described, [("const T*", true, true), ("REAL* const", false, false)]);
}

#[test]
fn spans_are_exact() {
    let unit = unit(
        "#define AT(i) a[(i) * 2]\n#define ID(x) x\n__global__ void k(float* a) {\n  __shared__ float s[4];\n#pragma unroll\n  for (int i = 0; i < 4; ++i) AT(i + 1) = ID(a[i]) + a[ID(3)];\n}",
    );
    let (mut places, mut statements) = (Vec::new(), Vec::new());
    visit::stmt(&lowered(&unit)[0].program.functions[0].body, &mut |node| match node {
        Node::Place(place) if matches!(place.kind, PlaceKind::Deref(_)) => places.push(text_of(&unit, place.span)),
        Node::Stmt(stmt) if let StmtKind::Loop(repeat) = &stmt.kind => {
            statements.extend([text_of(&unit, repeat.head), &text_of(&unit, stmt.span)[..3]])
        }
        Node::Stmt(stmt) if matches!(stmt.kind, StmtKind::Declare(..)) => statements.push(text_of(&unit, stmt.span)),
        _ => {}
    });
    assert_eq!(places, ["AT(i + 1)", "a[i]", "a[ID(3)]"]);
    assert_eq!(statements, ["__shared__ float s[4];", "for (int i = 0; i < 4; ++i)", "for", "int i = 0;"]);
    let uses: Vec<_> =
        unit.macro_uses(unit.kernels()[0].span.anchor).into_iter().map(|used| text_of(&unit, used)).collect();
    assert_eq!(uses, ["AT(i + 1)", "ID(a[i])", "ID(3)"]);
}

#[test]
fn an_expression_covers_the_whole_use_of_a_macro_at_its_edge() {
    let unit = unit("#define ID(x) x\n__global__ void k(float* a, int n) { a[0] = 1 + ID(n); }");
    let mut sums = Vec::new();
    visit::stmt(&lowered(&unit)[0].program.functions[0].body, &mut |node| match node {
        Node::Expr(expr) if matches!(expr.kind, warplens_ir::ExprKind::Binary(..)) => {
            sums.push(text_of(&unit, expr.span))
        }
        _ => {}
    });
    assert_eq!(sums, ["1 + ID(n)"]);
}

#[test]
fn device_functions_are_listed() {
    let unit = unit(
        "__device__ int f();\n__host__ __device__ int g() { return 1; }\nstruct S { __device__ void m() {} void h() {} };",
    );
    let names: Vec<_> =
        unit.device_functions(&unit.files()[0]).iter().map(|function| text_of(&unit, function.name_span)).collect();
    assert_eq!(names, ["g", "m"]);
}
