// 3, 9 or 12 times the element in each lane, which are the three curves' values of 3b in G1. Each is 2 or 8 times the
// element, plus 1 or 4 times. Answers six cycles later, never stalls.
module small_product import fp_pkg::*; (
  input  logic       clk_i, rst_ni, split_i,
  input  lanes_t     modulus_i,
  input  logic [3:2] factor_i,  // the two bits that tell those factors apart
  input  logic       valid_i,
  input  lanes_t     value_i,
  output logic       valid_o,
  output lanes_t     product_o
);
  logic [6:1] age_q;
  lanes_t once, twice, four_times, half_upper_q, upper, early_lower_q, lower_q;

  always_ff @(posedge clk_i) age_q <= rst_ni ? {age_q[5:1], valid_i} : '0;

  mod_doubler u_twice (.clk_i, .enable_i(valid_i), .split_i, .modulus_i, .a_i(value_i), .result_o(twice));
  mod_doubler u_four_times (.clk_i, .enable_i(age_q[1]), .split_i, .modulus_i, .a_i(twice), .result_o(four_times));
  delay #(.Width($bits(lanes_t)), .Cycles(2)) u_once (
    .clk_i, .enable_i({age_q[1], valid_i}), .data_i(value_i), .data_o(once)
  );

  always_ff @(posedge clk_i) begin
    if (age_q[2]) begin
      half_upper_q  <= factor_i[3] ? four_times : once;
      early_lower_q <= factor_i[2] ? four_times : once;
    end
    if (age_q[3]) lower_q <= early_lower_q;
  end

  mod_doubler u_upper (.clk_i, .enable_i(age_q[3]), .split_i, .modulus_i, .a_i(half_upper_q), .result_o(upper));
  mod_adder u_sum (
    .clk_i, .split_i, .enable_i(age_q[5:4]), .modulus_i, .a_i(upper), .b_i(lower_q), .result_o(product_o)
  );

  assign valid_o = age_q[6];
endmodule
