// Ends a product in Fp2 = Fp[u] / (u^2 + m), from the four PEs' products of the parts. With them it is the Fp2
// multiplier, which takes a pair every cycle and answers MultiplierLatency cycles later.
module fp2_join import fp_pkg::*, isa_pkg::*, array_pkg::*, pairing_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  fp_t        modulus_i,
  input  logic [2:0] nonresidue_i,  // m
  input  logic       valid_i,
  input  fp_t [3:0]  products_i,    // a0 * b0, a0 * b1, a1 * b0, a1 * b1
  output logic       valid_o,
  output fp2_t       result_o
);
  if (PeLatency + 4 != MultiplierLatency) begin : gen_check
    $error("the compiler schedules for another latency");
  end

  logic [2:1] valid_q;
  logic scaled_valid;
  logic [127:0] unused_upper;
  fp_t scaled, real_product, cross_q, imaginary;

  fp_times #(.Bits(3)) u_scale (
    .clk_i, .rst_ni, .modulus_i({1'b0, lanes_t'(modulus_i)}), .factor_i(nonresidue_i),
    .valid_i, .value_i(lanes_t'(products_i[3])), .valid_o(scaled_valid), .product_o({unused_upper, scaled})
  );
  delay #(.Width($bits(fp_t)), .Cycles(3)) u_real (
    .clk_i, .enable_i({valid_q, valid_i}), .data_i(products_i[0]), .data_o(real_product)
  );
  delay #(.Width($bits(fp_t)), .Cycles(2)) u_imaginary (
    .clk_i, .enable_i(valid_q), .data_i(cross_q), .data_o(imaginary)
  );

  always_ff @(posedge clk_i) begin
    valid_q <= {valid_q[1], valid_i};
    valid_o <= rst_ni && scaled_valid;
    if (valid_i) cross_q <= fp_add(products_i[1], products_i[2], modulus_i);
    if (scaled_valid) result_o <= '{re: fp_sub(real_product, scaled, modulus_i), im: imaginary};
  end
endmodule
