// The upper lane's first step, (digit * operand + q * p) / 2^128, which is below 2p. It takes six stages. Its products
// come from tiles that fp_mul borrows for it, so only their sums are here:
//
//   stage 0   digit * operand     two whole tiles
//   stage 2   low_o * inverse     the two parts of a tile, for the bits of the first two digits
//   stage 4   quotient_o * p      two whole tiles
module borrowed_step import fp_pkg::*; (
  input  logic                                    clk_i,
  input  logic [5:1]                              enable_i,
  input  logic [2*tile_row_bits(TileBits)-1:0]    product_rows_i,
  output logic [TileBits-1:0]                     low_o,
  input  logic [tile_row_bits(digit_bits(0))-1:0] first_quotient_rows_i,
  input  logic [tile_row_bits(digit_bits(1))-1:0] second_quotient_rows_i,
  output logic [TileBits-1:0]                     quotient_o,
  input  logic [2*tile_row_bits(TileBits)-1:0]    reduce_rows_i,
  output fr_t                                     sum_o
);
  localparam int FirstRow = row_words(digit_bits(0)) * WordBits, SecondRow = row_words(digit_bits(1)) * WordBits;
  localparam int SecondOffset = digit_offset(1);
  typedef logic [TileBits-1:0] digit_t;

  fp_t product, addend;

  row_sum #(.Tiles(2), .SumBits(384)) u_product (
    .clk_i, .enable_i(enable_i[1]), .rows_i(product_rows_i), .addend_i('0), .sum_o(product)
  );
  assign low_o = product[TileBits-1:0];

  always_ff @(posedge clk_i) begin
    if (enable_i[3]) begin
      automatic digit_t total = '0;

      for (int r = 0; r < TileBits / WordBits; r++) begin
        total += digit_t'(first_quotient_rows_i[r*FirstRow+:FirstRow]) << r * WordBits;
        total += digit_t'(second_quotient_rows_i[r*SecondRow+:SecondRow]) << r * WordBits + SecondOffset;
      end
      quotient_o <= total;
    end
  end

  delay #(.Width(384), .Cycles(3)) u_addend (.clk_i, .enable_i(enable_i[4:2]), .data_i(product), .data_o(addend));
  row_sum #(.Tiles(2), .SumBits(384), .Shift(TileBits)) u_reduce (
    .clk_i, .enable_i(enable_i[5]), .rows_i(reduce_rows_i), .addend_i(addend), .sum_o
  );
endmodule
