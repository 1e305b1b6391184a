// 3b times a value. G1's 3b is small, and takes adders. G2's is not, so it borrows three PEs for the one cycle in
// four that the point adder leaves them free: they are asked as the value's third part arrives.
module twist_product import fp_pkg::*, array_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       in_g2_i, split_i,
  input  lanes_t     modulus_i,
  input  logic       is_five_i,
  input  logic [3:2] small_b3_i,
  input  logic       valid_i,
  input  lanes_t     value_i,
  output logic       valid_o,
  output lanes_t     product_o,

  output logic       borrow_o,    // the PEs multiply these two and value_i by the three parts of 3b
  output lanes_t     real_o, imaginary_o,
  output logic       returned_o,  // what they give now is ours
  input  lanes_t     first_i, second_i, third_i
);
  logic small_valid, first_valid_q;
  logic [1:0] valid_q;
  logic [PeLatency+2:1] age_q;
  lanes_t small_value, first_q, second_q, third_q;

  small_product u_small (
    .clk_i, .rst_ni, .split_i, .modulus_i, .factor_i(small_b3_i), .valid_i(valid_i && !in_g2_i), .value_i,
    .valid_o(small_valid), .product_o(small_value)
  );

  assign borrow_o   = in_g2_i && valid_i && &valid_q;
  assign returned_o = age_q[PeLatency];

  always_ff @(posedge clk_i) begin
    valid_q       <= {valid_q[0], valid_i};
    age_q         <= rst_ni ? {age_q[PeLatency+1:1], borrow_o} : '0;
    first_valid_q <= rst_ni && (small_valid || age_q[PeLatency+:3] != '0);

    if (in_g2_i && valid_i) begin
      real_o      <= imaginary_o;
      imaginary_o <= value_i;
    end

    // The three products come side by side, and go on one after the other.
    if (small_valid) begin
      first_q <= small_value;
    end else if (returned_o) begin
      first_q  <= first_i;
      second_q <= second_i;
      third_q  <= third_i;
    end else if (age_q[PeLatency+1+:2] != '0) begin
      first_q  <= second_q;
      second_q <= third_q;
    end
  end

  karatsuba_join u_join (
    .clk_i, .rst_ni, .in_g2_i, .split_i, .modulus_i, .is_five_i, .valid_i(first_valid_q), .value_i(first_q),
    .valid_o, .value_o(product_o)
  );
endmodule
