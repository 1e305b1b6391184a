// The modular adders. Reads "split modulus", then "a b" for each cycle. Prints "sum difference". All is hex.
module lanes_bench import fp_pkg::*, lanes_pkg::*; (
  input logic clk_i, rst_ni
);
  localparam int Stdin = 32'h8000_0000;
  logic split, valid_q = 1'b0;
  fp_t prime;
  lanes_t a_q, b_q;
  modulus_t modulus;

  assign modulus = '{split: split, value: in_each_lane(prime, split)};

  initial begin
    if ($fscanf(Stdin, "%h %h", split, prime) != 2) $stop;
  end

  always @(posedge clk_i) begin
    lanes_t a, b;
    if (rst_ni) begin
      if ($fscanf(Stdin, "%h %h", a, b) == 2) {valid_q, a_q, b_q} <= {1'b1, a, b};
      else $finish;
    end
    if (valid_q) $display("%h %h", lanes_add(a_q, b_q, modulus), lanes_sub(a_q, b_q, modulus));
  end
endmodule
