// Montgomery multiplier: a * b / R mod p, with R = 2^384 if wide_i and 2^256 if not. Takes a, b < p < R / 2.
// Takes a pair every cycle, or with split_i one in each lane; answers MulLatency cycles later, never stalls.
//
// It makes three products in a row: t = a * b, then q = t * inverse mod R, then (t + q * p) / R. The first takes 198
// DSP blocks, by two levels of Karatsuba's method. The others need only half of their bits, and take 392 between them.
module fp_mul import fp_pkg::*, multiplier_pkg::*; (
  input  logic   clk_i, rst_ni,
  input  logic   wide_i, split_i,  // never both; they change only while no product is under way
  input  fp_t    modulus_i,
  input  fp_t    inverse_i,        // -1 / p mod 2^384
  input  logic   valid_i,
  input  lanes_t a_i, b_i,
  output logic   valid_o,
  output lanes_t product_o
);
  localparam int QuotientStart = ProductLatency, ReductionStart = QuotientStart + QuotientLatency;
  localparam int Last = ReductionStart + ReductionLatency;
  // The cycles from a product until the reduction adds it.
  localparam int Wait = QuotientLatency + ArrayLatency + 1;
  localparam int LowerBits = $bits(fp_t) + WordBits, UpperBits = $bits(fr_t) + WordBits;

  if (Last + 1 != MulLatency) begin : gen_check
    $error("the parts do not add up to the latency");
  end

  // Bit i says that stage i has operands.
  logic [MulLatency:1] valid_q;
  logic [MulLatency-1:0] enable;

  always_ff @(posedge clk_i) valid_q <= rst_ni ? enable : '0;
  assign enable  = {valid_q[MulLatency-1:1], valid_i};
  assign valid_o = valid_q[MulLatency];

  logic [767:0] lower;
  logic [511:0] upper;
  logic [LowerBits-1:0] lower_top_q, lower_top;
  logic [UpperBits-1:0] upper_top;
  lanes_t quotient, unreduced, modulus_q;

  full_product u_product (
    .clk_i, .wide_i, .split_i, .enable_i(enable[0+:ProductLatency]), .a_i, .b_i, .lower_o(lower), .upper_o(upper)
  );
  montgomery_quotient u_quotient (
    .clk_i, .wide_i, .split_i, .enable_i(enable[QuotientStart+:QuotientLatency]), .inverse_i,
    .lower_i(lower[383:0]), .upper_i(upper[255:0]), .quotient_o(quotient)
  );

  always_ff @(posedge clk_i) begin
    if (enable[QuotientStart]) lower_top_q <= wide_i ? lower[767-:LowerBits] : LowerBits'(lower[511-:UpperBits]);
  end
  delay #(.Width(LowerBits), .Cycles(Wait - 1)) u_lower_top (
    .clk_i, .enable_i(enable[QuotientStart+1+:Wait-1]), .data_i(lower_top_q), .data_o(lower_top)
  );
  delay #(.Width(UpperBits), .Cycles(Wait)) u_upper_top (
    .clk_i, .enable_i(split_i ? enable[QuotientStart+:Wait] : '0), .data_i(upper[511-:UpperBits]), .data_o(upper_top)
  );

  montgomery_reduction u_reduction (
    .clk_i, .wide_i, .split_i, .enable_i(enable[ReductionStart+:ReductionLatency]), .modulus_i, .quotient_i(quotient),
    .lower_i(lower_top), .upper_i(upper_top), .result_o(unreduced)
  );

  always_ff @(posedge clk_i) begin
    if (enable[Last-1]) modulus_q <= split_i ? {2{modulus_i[255:0]}} : lanes_t'(modulus_i);
  end
  wide_adder #(.Bits($bits(lanes_t)), .Subtracts(1'b1), .NeedsCarry(1'b1)) u_last (
    .clk_i, .enable_i(enable[Last]), .split_i, .a_i(unreduced), .b_i(modulus_q), .sum_o(product_o)
  );
endmodule
