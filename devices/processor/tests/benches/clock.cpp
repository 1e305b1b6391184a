// Clocks a bench until it calls $finish.
#include "Vtop.h"
#include "verilated.h"

int main() {
  VerilatedContext context;
  context.randReset(2);
  context.randSeed(1);
  Vtop top(&context);
  for (int edge = 0; !context.gotFinish(); ++edge) {
    top.rst_ni = edge >= 8;
    top.clk_i = edge % 2;
    top.eval();
  }
}
