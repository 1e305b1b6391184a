// Ends a product in Fp2 = Fp[u] / (u^2 + m), where m is 1 or 5. Takes v0 = a0 * b0, v1 = a1 * b1 and
// v2 = (a0 + a1)(b0 + b1) on consecutive cycles, with at least one idle cycle after them. JoinLatency cycles later it
// gives the real part, the imaginary part and their sum, which is the form that the next product takes. Outside G2 it
// is one register.
//
// One adder and one subtractor make the three in turn. With f = (m - 1) v1, which is 0 or 4 v1, they are:
//
//   v0 - (v1 + f)      v2 - (v1 + v0)      v2 - (2 v1 + f)
module karatsuba_join import fp_pkg::*; (
  input  logic   clk_i, rst_ni,
  input  logic   in_g2_i, split_i,
  input  lanes_t modulus_i,
  input  logic   is_five_i,  // whether m is 5
  input  logic   valid_i,
  input  lanes_t value_i,
  output logic   valid_o,
  output lanes_t value_o
);
  // Bit i says that v0 came i cycles ago.
  logic [10:1] age_q;
  logic first, was_valid_q;
  lanes_t v0_q, v1_q, v2_q, twice, four_times, left_q, right_q, subtrahend, minuend_q, difference;

  assign first = in_g2_i && valid_i && !was_valid_q;

  mod_doubler u_twice (.clk_i, .enable_i(age_q[1]), .split_i, .modulus_i, .a_i(value_i), .result_o(twice));
  mod_doubler u_four_times (
    .clk_i, .enable_i(is_five_i && age_q[2]), .split_i, .modulus_i, .a_i(twice), .result_o(four_times)
  );
  mod_adder u_add (
    .clk_i, .split_i, .enable_i({|age_q[7:5], |age_q[6:4]}), .modulus_i, .a_i(left_q), .b_i(right_q),
    .result_o(subtrahend)
  );
  mod_adder #(.Subtracts(1'b1)) u_subtract (
    .clk_i, .split_i, .enable_i({|age_q[9:7], |age_q[8:6]}), .modulus_i, .a_i(minuend_q), .b_i(subtrahend),
    .result_o(difference)
  );

  always_ff @(posedge clk_i) begin
    was_valid_q <= valid_i;
    age_q       <= rst_ni ? {age_q[9:1], first} : '0;
    valid_o     <= rst_ni && (in_g2_i ? |age_q[10:8] : valid_i);

    if (in_g2_i ? |age_q[10:8] : valid_i) value_o <= in_g2_i ? difference : value_i;

    // By then the next v0 has come, but this one is still the adder's operand.
    if (age_q[5]) minuend_q <= right_q;
    else if (age_q[6]) minuend_q <= v2_q;

    if (age_q[3]) left_q <= v1_q;
    else if (age_q[5]) left_q <= twice;

    if (age_q[4]) right_q <= v0_q;
    else if (age_q[3] || age_q[5]) right_q <= is_five_i ? four_times : '0;

    if (first) v0_q <= value_i;
    if (age_q[1]) v1_q <= value_i;
    if (age_q[2]) v2_q <= value_i;
  end
endmodule
