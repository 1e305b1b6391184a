// A multiplier with registers at all its ports, so it answers MulLatency + 2 cycles later. The twelve fill more than
// one die of a large FPGA, and a wire that crosses to another die has no time for logic.
module processing_element import fp_pkg::*; (
  input  logic   clk_i, rst_ni,
  input  logic   wide_i, split_i,
  input  fp_t    modulus_i, inverse_i,
  input  logic   valid_i,
  input  lanes_t a_i, b_i,
  output logic   valid_o,
  output lanes_t product_o
);
  logic wide_q, split_q, valid_q, done;
  fp_t modulus_q, inverse_q;
  lanes_t a_q, b_q, product;

  always_ff @(posedge clk_i) begin
    valid_q <= rst_ni && valid_i;
    valid_o <= rst_ni && done;
    if (valid_i) begin
      {wide_q, split_q} <= {wide_i, split_i};
      modulus_q <= modulus_i;
      inverse_q <= inverse_i;
      a_q       <= a_i;
      b_q       <= b_i;
    end
    if (done) product_o <= product;
  end

  fp_mul u_mul (
    .clk_i, .rst_ni, .wide_i(wide_q), .split_i(split_q), .modulus_i(modulus_q), .inverse_i(inverse_q),
    .valid_i(valid_q), .a_i(a_q), .b_i(b_q), .valid_o(done), .product_o(product)
  );
endmodule
