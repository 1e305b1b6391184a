// The order of a transfer: the spans that it asks of memory and, apart from those, the place in the tile of each
// half of each beat. transfer_i holds still from start_i until it is no longer busy.
module tile_walk import isa_pkg::*, bus_pkg::*, array_pkg::*, poly_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       start_i,
  input  transfer_t  transfer_i,
  input  logic [1:0] tile_i,
  output logic       busy_o,

  output logic       span_valid_o,
  output span_t      span_o,
  input  logic       span_ready_i,

  output logic       beat_valid_o,
  output logic [1:0] halves_o,
  output place_t     place_o[2],
  output row_t       row_o,  // of the low half, before any reversal
  input  logic       next_beat_i
);
  logic is_strided, skips_half;
  logic [8:0] spans_q;
  logic [10:0] beats;
  logic [11:0] position_q;  // of the beat's low half; -1 if that lies before the first scalar
  beat_address_t start_q;

  assign is_strided   = transfer_i.layout == LayoutStrided;
  assign skips_half   = transfer_i.address[LogBeatBytes-1];
  assign beats        = 11'((transfer_i.count + 12'(skips_half) + 12'd1) >> 1);
  assign span_valid_o = spans_q != '0;
  assign span_o       = '{start: start_q, beats: is_strided ? 11'(TileColumns / 2) : beats};
  assign busy_o       = span_valid_o || beat_valid_o;

  function automatic row_t row_at(logic [11:0] position);
    if (transfer_i.layout == LayoutColumns) return row_t'(position) & ~(row_t'('1) << transfer_i.log_rows);
    return row_t'(position >> 3) | {transfer_i.second_half, 7'd0};
  endfunction

  for (genvar i = 0; i < 2; i++) begin : gen_half
    logic [11:0] position;
    assign position    = position_q + 12'(i);
    assign halves_o[i] = position < transfer_i.count;
    assign place_o[i]  = '{
      tile:   tile_i,
      row:    transfer_i.bit_reversed ? reversed(row_at(position), transfer_i.log_rows) : row_at(position),
      column: 3'(transfer_i.layout == LayoutColumns ? position >> transfer_i.log_rows : position)
    };
  end
  assign row_o = row_at(position_q);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      spans_q      <= '0;
      beat_valid_o <= 1'b0;
    end else if (start_i) begin
      spans_q      <= is_strided ? 9'(transfer_i.count >> 3) : 9'd1;
      start_q      <= beat_of(transfer_i.address);
      position_q   <= {12{skips_half}};
      beat_valid_o <= 1'b1;
    end else begin
      if (span_valid_o && span_ready_i) begin
        spans_q <= spans_q - 9'd1;
        start_q <= start_q + beat_of(address_t'(1) << transfer_i.log_stride);
      end
      if (next_beat_i) begin
        position_q   <= position_q + 12'd2;
        beat_valid_o <= position_q + 12'd2 < transfer_i.count;
      end
    end
  end
endmodule
