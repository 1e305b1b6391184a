// Ends a product in Fp2 = Fp[u] / (u^2 + m), where m is 1 or 5, from the four PEs' products of the parts. With them it
// is the Fp2 multiplier, which takes a pair every cycle and answers MultiplierLatency cycles later.
module fp2_join import fp_pkg::*, isa_pkg::*, array_pkg::*, pairing_pkg::*; (
  input  logic      clk_i, rst_ni,
  input  fp_t       modulus_i,
  input  logic      is_five_i,   // whether m is 5
  input  logic      valid_i,
  input  fp_t [3:0] products_i,  // a0 * b0, a0 * b1, a1 * b0, a1 * b1
  output logic      valid_o,
  output fp2_t      result_o
);
  localparam int Bits = $bits(fp_t), Latency = 2 * AddLatency;

  if (PeLatency + Latency != MultiplierLatency) begin : gen_check
    $error("the compiler schedules for another latency");
  end

  logic [Latency:1] age_q;
  logic [Latency-1:0] enable;
  fp_t twice, four_times, difference, crossed;

  assign enable  = {age_q[Latency-1:1], valid_i};
  assign valid_o = age_q[Latency];
  always_ff @(posedge clk_i) age_q <= rst_ni ? enable : '0;

  // The real part is a0 b0 - a1 b1, less another 4 a1 b1 if m is 5.
  mod_doubler #(.Bits(Bits)) u_twice (
    .clk_i, .enable_i(is_five_i && enable[0]), .split_i(1'b0), .modulus_i, .a_i(products_i[3]), .result_o(twice)
  );
  mod_doubler #(.Bits(Bits)) u_four_times (
    .clk_i, .enable_i(is_five_i && enable[1]), .split_i(1'b0), .modulus_i, .a_i(twice), .result_o(four_times)
  );
  mod_adder #(.Bits(Bits), .Subtracts(1'b1)) u_difference (
    .clk_i, .split_i(1'b0), .enable_i(enable[1:0]), .modulus_i, .a_i(products_i[0]), .b_i(products_i[3]),
    .result_o(difference)
  );
  mod_adder #(.Bits(Bits), .Subtracts(1'b1)) u_real (
    .clk_i, .split_i(1'b0), .enable_i(enable[3:2]), .modulus_i, .a_i(difference), .b_i(is_five_i ? four_times : '0),
    .result_o(result_o.re)
  );

  mod_adder #(.Bits(Bits)) u_crossed (
    .clk_i, .split_i(1'b0), .enable_i(enable[1:0]), .modulus_i, .a_i(products_i[1]), .b_i(products_i[2]),
    .result_o(crossed)
  );
  delay #(.Width(Bits), .Cycles(AddLatency)) u_imaginary (
    .clk_i, .enable_i(enable[3:2]), .data_i(crossed), .data_o(result_o.im)
  );
endmodule
