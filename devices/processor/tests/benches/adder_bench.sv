// Reads "g2 wide modulus inverse b3 nonresidue twist0 twist1 twist2", then "valid left right" for each lane of
// each cycle. Prints "lane cycle x y z". All is hex.
module adder_bench import fp_pkg::*, isa_pkg::*, array_pkg::*; (
  input logic clk_i, rst_ni
);
  localparam int Stdin = 32'h8000_0000;
  int cycle_q = 0, idle_q = 0;
  logic in_g2, wide;
  logic [1:0] valid_q, done;
  logic [2:0] nonresidue;
  logic [3:0] small_b3;
  logic [Pes-1:0] pe_valid, pe_done, unused_done, unused_busy;
  fp_t modulus, inverse, real_b3, imaginary_b3, b3_sum;
  lanes_per_pe_t pe_a, pe_b, products;
  point_pair_t left_q, right_q, sum;

  initial begin
    if ($fscanf(Stdin, "%h %h %h %h %h %h", in_g2, wide, modulus, inverse, small_b3, nonresidue) != 6) $stop;
    if ($fscanf(Stdin, "%h %h %h", real_b3, imaginary_b3, b3_sum) != 3) $stop;
  end

  logic unused_pairing;

  pe_array u_array (
    .for_pairing_i(1'b0), .pairing_valid_i(1'b0), .pairing_a_i('0), .pairing_b_i('0), .pairing_valid_o(unused_pairing),
    .clk_i, .rst_ni, .wide_i(wide), .modulus_i(modulus), .inverse_i(inverse), .for_points_i(1'b1),
    .poly_valid_i('0), .poly_a_i('0), .poly_b_i('0), .poly_valid_o(unused_done),
    .point_valid_i(pe_valid), .point_a_i(pe_a), .point_b_i(pe_b), .point_valid_o(pe_done),
    .product_o(products), .busy_o(unused_busy)
  );
  adder_lanes u_adder (
    .clk_i, .rst_ni, .split_i(!wide), .in_g2_i(in_g2), .modulus_i(modulus), .is_five_i(nonresidue == 3'd5),
    .small_b3_i(2'(small_b3 >> 2)), .twist_i({b3_sum, imaginary_b3, real_b3}),
    .valid_i(valid_q), .left_i(left_q), .right_i(right_q), .valid_o(done), .sum_o(sum),
    .pe_valid_o(pe_valid), .pe_a_o(pe_a), .pe_b_o(pe_b), .pe_valid_i(pe_done), .pe_product_i(products)
  );

  always @(posedge clk_i) begin
    logic valid;
    point_t left, right;
    valid_q <= '0;
    if (rst_ni) begin
      for (int i = 0; i < 2; i++) begin
        if ($fscanf(Stdin, "%h %h %h", valid, left, right) != 3) idle_q <= idle_q + 1;
        else {valid_q[i], left_q[i], right_q[i]} <= {valid, left, right};
        if (done[i]) $display("%h %h %h %h %h", i, cycle_q - 1, sum[i].x, sum[i].y, sum[i].z);
      end
      if (idle_q > 300) $finish;
      cycle_q <= cycle_q + 1;
    end
  end
endmodule
