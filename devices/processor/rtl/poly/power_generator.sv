// Fills a table with first * ratio^i. Each round doubles the entries: one PE multiplies those so far by a power of
// the ratio, and another squares that power.
module power_generator import fp_pkg::*, poly_pkg::*, array_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       go_i,  // until done_o
  input  logic [3:0] log_len_i,
  input  fr_t        first_i, ratio_i,
  output logic       done_o,

  output logic       read_o, write_o,
  output row_t       read_index_o, write_index_o,
  input  fr_t        entry_i,
  output fr_t        entry_o,

  output logic [1:0] pe_valid_o,
  output fr_pair_t   pe_a_o, pe_b_o,
  input  logic [1:0] pe_valid_i,
  input  fr_pair_t   pe_product_i
);
  logic started_q, start, round_ends;
  logic [8:0] known_q, read_q, written_q;
  fr_t power_q, square_q;

  assign start         = go_i && !started_q;
  assign done_o        = started_q && known_q[log_len_i];
  assign read_o        = started_q && !done_o && read_q != known_q;
  assign round_ends    = started_q && written_q == known_q << 1;
  assign read_index_o  = row_t'(read_q);
  assign write_o       = start || (started_q && pe_valid_i[0]);
  assign write_index_o = start ? '0 : row_t'(written_q);
  assign entry_o       = start ? first_i : pe_product_i[0];
  assign pe_a_o[0] = entry_i, pe_b_o[0] = power_q, pe_a_o[1] = power_q, pe_b_o[1] = power_q;

  always_ff @(posedge clk_i) begin
    started_q  <= rst_ni && go_i && !done_o;
    pe_valid_o <= rst_ni && read_o ? {read_q == '0, 1'b1} : '0;
    if (pe_valid_i[1]) square_q <= pe_product_i[1];

    if (start || round_ends) begin
      known_q <= start ? 9'd1 : written_q;
      power_q <= start ? ratio_i : square_q;
      read_q  <= '0;
    end else if (read_o) begin
      read_q <= read_q + 9'd1;
    end
    if (write_o) written_q <= start ? 9'd1 : written_q + 9'd1;
  end
endmodule
