// The modular adders. Reads "split modulus", then "a b" for each cycle. Prints "sum difference". All is hex.
module lanes_bench import fp_pkg::*, lanes_pkg::*; (
  input logic clk_i, rst_ni
);
  localparam int Stdin = 32'h8000_0000;
  logic split;
  logic [AddLatency:0] valid_q = '0;
  fp_t prime;
  lanes_t a_q, b_q, modulus, sum, difference;

  assign modulus = in_each_lane(prime, split);

  initial begin
    if ($fscanf(Stdin, "%h %h", split, prime) != 2) $stop;
  end

  mod_adder u_sum (
    .clk_i, .split_i(split), .enable_i(valid_q[AddLatency-1:0]), .modulus_i(modulus), .a_i(a_q), .b_i(b_q),
    .result_o(sum)
  );
  mod_adder #(.Subtracts(1'b1)) u_difference (
    .clk_i, .split_i(split), .enable_i(valid_q[AddLatency-1:0]), .modulus_i(modulus), .a_i(a_q), .b_i(b_q),
    .result_o(difference)
  );

  always @(posedge clk_i) begin
    lanes_t a, b;
    valid_q <= valid_q << 1;
    if (rst_ni) begin
      if ($fscanf(Stdin, "%h %h", a, b) == 2) {valid_q[0], a_q, b_q} <= {1'b1, a, b};
      else if (valid_q == '0) $finish;
    end
    if (valid_q[AddLatency]) $display("%h %h", sum, difference);
  end
endmodule
