// Ends a product in Fp2 = Fp[u] / (u^2 + m). Takes a0 * b0, a1 * b1 and (a0 + a1)(b0 + b1) on consecutive cycles,
// with at least one idle cycle after them. Five cycles later it gives the real part, the imaginary part and their
// sum, which is the form that the next product takes. Outside G2 it is a wire.
module karatsuba_join import fp_pkg::*, lanes_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       in_g2_i,
  input  modulus_t   modulus_i,
  input  logic [2:0] nonresidue_i,  // m
  input  logic       valid_i,
  input  lanes_t     value_i,
  output logic       valid_o,
  output lanes_t     value_o
);
  logic first, was_valid_q, scaled_valid;
  logic [7:1] age_q;
  lanes_t real_product_q, both_q, imaginary_q, sum_q, scaled, result_q;

  assign first = in_g2_i && valid_i && !was_valid_q;

  always_ff @(posedge clk_i) begin
    was_valid_q <= valid_i;
    age_q       <= rst_ni ? {age_q[6:1], first} : '0;
  end

  fp_times #(.Bits(3)) u_scale (
    .clk_i, .rst_ni, .modulus_i, .factor_i(nonresidue_i), .valid_i(age_q[1]), .value_i,
    .valid_o(scaled_valid), .product_o(scaled)
  );

  always_ff @(posedge clk_i) begin
    if (first) real_product_q <= value_i;
    if (age_q[1]) both_q <= lanes_add(real_product_q, value_i, modulus_i);
    if (age_q[2]) imaginary_q <= lanes_sub(value_i, both_q, modulus_i);
    if (age_q[5]) sum_q <= lanes_add(result_q, imaginary_q, modulus_i);

    if (scaled_valid) result_q <= lanes_sub(real_product_q, scaled, modulus_i);
    else if (age_q[5]) result_q <= imaginary_q;
    else if (age_q[6]) result_q <= sum_q;
  end

  assign valid_o = in_g2_i ? |age_q[7:5] : valid_i;
  assign value_o = in_g2_i ? result_q : value_i;
endmodule
