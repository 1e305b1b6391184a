// Reads "split wide modulus inverse", then "valid a b" for each cycle. Prints "cycle product". All is hex.
module multiplier_bench import fp_pkg::*; (
  input logic clk_i, rst_ni
);
  localparam int Stdin = 32'h8000_0000;
  int cycle_q = 0, idle_q = 0;
  logic split, wide, valid_q, done;
  fp_t modulus, inverse;
  lanes_t a_q, b_q, product;

  initial begin
    if ($fscanf(Stdin, "%h %h %h %h", split, wide, modulus, inverse) != 4) $stop;
  end

  fp_mul u_mul (
    .clk_i, .rst_ni, .wide_i(wide), .split_i(split), .modulus_i(modulus), .inverse_i(inverse),
    .valid_i(valid_q), .a_i(a_q), .b_i(b_q), .valid_o(done), .product_o(product)
  );

  always @(posedge clk_i) begin
    logic valid;
    lanes_t a, b;
    valid_q <= 1'b0;
    if (rst_ni) begin
      if ($fscanf(Stdin, "%h %h %h", valid, a, b) == 3) {valid_q, a_q, b_q} <= {valid, a, b};
      else idle_q <= idle_q + 1;
      if (done) $display("%h %h", cycle_q - 1, product);
      if (idle_q > 100) $finish;
      cycle_q <= cycle_q + 1;
    end
  end
endmodule
