// 2a mod p, in the next cycle. It takes what mod_adder takes.
module mod_doubler import fp_pkg::*; #(
  parameter int Bits = $bits(lanes_t)
) (
  input  logic            clk_i, enable_i, split_i,
  input  logic [Bits-1:0] modulus_i,  // in each lane
  input  logic [Bits-1:0] a_i,
  output logic [Bits-1:0] result_o
);
  // The top bit of each lane is clear.
  logic unused_top;
  assign unused_top = a_i[Bits-1];

  wide_adder #(.Bits(Bits), .Subtracts(1'b1), .NeedsCarry(1'b1)) u_reduce (
    .clk_i, .enable_i, .split_i, .a_i({a_i[Bits-2:0], 1'b0}), .b_i(modulus_i), .sum_o(result_o)
  );
endmodule
