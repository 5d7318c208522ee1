import { expect, test } from "vitest";
import { shortenIfSymbol, shortenSymbol } from "./symbol";

test.each(["add(float*, int)", "physics::step(State)", "[CUDA memcpy Host-to-Device]", ""])(
  "leaves %j alone",
  (name) => {
    expect(shortenSymbol(name)).toBe(name);
  },
);

test("drops the parameters before the namespace", () => {
  const name = "void physics::step<float>(float const*, float const*, float*, unsigned long)";
  expect(shortenSymbol(name)).toBe("physics::step<float>");
});

test("keeps the template arguments that tell instances apart", () => {
  const name =
    "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<float>, " +
    "std::array<char*, 3ul> >(int, at::native::CUDAFunctor_add<float>, std::array<char*, 3ul>)";
  expect(shortenSymbol(name)).toBe(
    "vectorized_elementwise_kernel<4, CUDAFunctor_add<float>, array<char*, 3ul>>",
  );
});

test("names a lambda after the function that holds it", () => {
  const name =
    "void at::apply<at::(anonymous namespace)::clamp(at::Iterator&)::{lambda()#1}::" +
    "operator()() const::{lambda(float)#1}>(int)";
  expect(shortenSymbol(name)).toBe("at::apply<at::clamp>");
});

test.each([
  ["deep templates", "f" + "<g".repeat(2400) + ">".repeat(2400)],
  ["a mangled name", "_ZN" + "4cute".repeat(1400)],
  ["unclosed parentheses", "f" + "(".repeat(7000)],
  ["nothing but parentheses", `(${"x".repeat(7000)})`],
])("gives something short for %s", (_, name) => {
  const short = shortenSymbol(name);
  expect(short).toHaveLength(160);
  expect(name.startsWith(short.slice(0, -1))).toBe(true);
});

test("a name of unknown kind is shortened only if it reads as C++", () => {
  for (const range of [
    "load the next batch (shard 12 of 64, from the network file system)",
    "execute_context_0(0)_generation_32(32)_of_the_second_decoding_pass",
    "autograd::engine::evaluate_function: torch::autograd::AccumulateGrad",
  ]) {
    expect(shortenIfSymbol(range)).toBe(range);
  }
  const parameters = "(float const*, float const*, float*, unsigned long, unsigned long)";
  expect(shortenIfSymbol(`void step<float>${parameters}`)).toBe("step<float>");
  expect(shortenIfSymbol(`step${parameters}`)).toBe("step");
});
