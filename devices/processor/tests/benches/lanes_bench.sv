// The modular adders. Reads "split modulus", then "a b" for each cycle. Prints "sum difference". All is hex.
module lanes_bench import fp_pkg::*, lanes_pkg::*; (
  input logic clk_i, rst_ni
);
  localparam int Stdin = 32'h8000_0000;
  logic split;
  fp_t prime;

  initial begin
    if ($fscanf(Stdin, "%h %h", split, prime) != 2) $stop;
  end

  always @(posedge clk_i) begin
    lanes_t a, b;
    modulus_t modulus;
    modulus = '{split: split, value: in_each_lane(prime, split)};
    if (rst_ni) begin
      if ($fscanf(Stdin, "%h %h", a, b) == 2) $display("%h %h", lanes_add(a, b, modulus), lanes_sub(a, b, modulus));
      else $finish;
    end
  end
endmodule
