// The twelve multipliers, and the switch that gives them to the polynomial engine or to the point adder, or four of
// them to the pairing engine. Each takes a pair every cycle and answers PeLatency cycles later. For narrow points, each
// takes a pair in both its lanes.
module pe_array import fp_pkg::*, isa_pkg::*, array_pkg::*; (
  input  logic           clk_i, rst_ni,
  input  logic           wide_i,
  input  fp_t            modulus_i, inverse_i,
  input  logic           for_points_i, for_pairing_i,  // change only while no product is under way

  input  logic [Pes-1:0] poly_valid_i,
  input  fr_per_pe_t     poly_a_i, poly_b_i,
  output logic [Pes-1:0] poly_valid_o,

  input  logic [Pes-1:0] point_valid_i,
  input  lanes_per_pe_t  point_a_i, point_b_i,
  output logic [Pes-1:0] point_valid_o,

  input  logic           pairing_valid_i,
  input  fp_t [1:0]      pairing_a_i, pairing_b_i,  // each part of one is multiplied by each of the other
  output logic           pairing_valid_o,

  output lanes_per_pe_t  product_o,
  output logic [Pes-1:0] busy_o
);
  logic [Pes-1:0] valid, done;

  assign valid           = for_points_i ? point_valid_i : for_pairing_i ? Pes'({4{pairing_valid_i}}) : poly_valid_i;
  assign poly_valid_o    = for_points_i || for_pairing_i ? '0 : done;
  assign point_valid_o   = for_points_i ? done : '0;
  assign pairing_valid_o = for_pairing_i && done[0];

  always_ff @(posedge clk_i) busy_o <= rst_ni ? valid : '0;

  for (genvar i = 0; i < Pes; i++) begin : gen_pe
    lanes_t a_q, b_q;

    always_ff @(posedge clk_i) begin
      if (valid[i] && i < 4 && for_pairing_i) begin
        a_q <= lanes_t'(pairing_a_i[i/2%2]);
        b_q <= lanes_t'(pairing_b_i[i%2]);
      end else if (valid[i]) begin
        a_q <= for_points_i ? point_a_i[i] : lanes_t'(poly_a_i[i]);
        b_q <= for_points_i ? point_b_i[i] : lanes_t'(poly_b_i[i]);
      end
    end

    processing_element u_pe (
      .clk_i, .rst_ni, .wide_i, .split_i(for_points_i && !wide_i), .modulus_i, .inverse_i,
      .valid_i(busy_o[i]), .a_i(a_q), .b_i(b_q), .valid_o(done[i]), .product_o(product_o[i])
    );
  end
endmodule
