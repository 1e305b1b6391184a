// 3b times a value. G1's 3b is small, and takes adders. G2's is not, so it borrows three PEs for the one cycle in
// four that the point adder leaves them free: they are asked as the value's third part arrives.
module twist_product import fp_pkg::*, lanes_pkg::*, array_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       in_g2_i,
  input  modulus_t   modulus_i,
  input  logic [2:0] nonresidue_i,
  input  logic [3:0] small_b3_i,
  input  logic       valid_i,
  input  lanes_t     value_i,
  output logic       valid_o,
  output lanes_t     product_o,

  output logic       borrow_o,    // the PEs multiply factor_o by the three parts of 3b
  output lanes_t     factor_o[3],
  output logic       returned_o,  // what they give now is ours
  input  lanes_t     returned_i[3]
);
  logic small_valid, joined_valid;
  logic [1:0] valid_q;
  logic [PeLatency+2:1] age_q;
  lanes_t small_product, joined, real_q, imaginary_q, second_q, third_q;

  fp_times #(.Bits(4)) u_small (
    .clk_i, .rst_ni, .modulus_i, .factor_i(small_b3_i), .valid_i(valid_i && !in_g2_i), .value_i,
    .valid_o(small_valid), .product_o(small_product)
  );

  assign borrow_o    = in_g2_i && valid_i && &valid_q;
  assign returned_o  = age_q[PeLatency];
  assign factor_o[0] = real_q;
  assign factor_o[1] = imaginary_q;
  assign factor_o[2] = value_i;

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[0], valid_i};
    age_q   <= rst_ni ? {age_q[PeLatency+1:1], borrow_o} : '0;
    if (in_g2_i && valid_i) begin
      real_q      <= imaginary_q;
      imaginary_q <= value_i;
    end
    if (returned_o) begin
      second_q <= returned_i[1];
      third_q  <= returned_i[2];
    end else if (age_q[PeLatency+1]) begin
      second_q <= third_q;
    end
  end

  karatsuba_join u_join (
    .clk_i, .rst_ni, .in_g2_i(1'b1), .modulus_i, .nonresidue_i, .valid_i(|age_q[PeLatency+:3]),
    .value_i(returned_o ? returned_i[0] : second_q), .valid_o(joined_valid), .value_o(joined)
  );

  assign valid_o   = small_valid || joined_valid;
  assign product_o = in_g2_i ? joined : small_product;
endmodule
