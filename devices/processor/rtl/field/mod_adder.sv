// a + b or a - b mod p, AddLatency cycles later. Takes a, b < p, where p leaves the top bit of its lane clear.
// Bit i of enable_i says that stage i has operands. They must come straight from registers, and so must the modulus.
module mod_adder import fp_pkg::*; #(
  parameter int Bits = $bits(lanes_t),
  parameter bit Subtracts = 1'b0
) (
  input  logic                  clk_i, split_i,
  input  logic [AddLatency-1:0] enable_i,
  input  logic [Bits-1:0]       modulus_i,  // in each lane
  input  logic [Bits-1:0]       a_i, b_i,
  output logic [Bits-1:0]       result_o
);
  logic [Bits-1:0] unreduced;

  wide_adder #(.Bits(Bits), .Subtracts(Subtracts)) u_plain (
    .clk_i, .enable_i(enable_i[0]), .split_i, .a_i, .b_i, .sum_o(unreduced)
  );
  // Taking p from a sum carries if that was at least p. Adding p to a difference carries if that was negative.
  wide_adder #(.Bits(Bits), .Subtracts(!Subtracts), .NeedsCarry(1'b1)) u_reduce (
    .clk_i, .enable_i(enable_i[1]), .split_i, .a_i(unreduced), .b_i(modulus_i), .sum_o(result_o)
  );
endmodule
