// The moves that turn a pass's buckets into points for the running sum.
//
// Reducing. Cut a window's buckets into two segments of h. Then the sum of i * B[i] is h * (the sum of the upper
// segment) plus the same weighted sum of the lower segment, once the upper is folded onto it. Halving h each round,
// and folding the earlier upper segments in on themselves meanwhile, leaves the point of weight 2^t in bucket 2^t.
// That takes two additions a bucket, as a running sum does, but all those of a round are independent. Bucket 0 has
// the weight of the top bit, and is left alone.
//
// Aggregating sends those points to the running sum, from the top bit of the top window.
//
// With two lanes, a fold serves an even window in one and the next in the other.
module bucket_walker import array_pkg::*, msm_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       split_i,
  input  logic [3:0] window_bits_i, windows_i,
  input  logic       reduce_i, aggregate_i, erase_i,
  output logic       idle_o,

  output logic       valid_o,
  output move_t      move_o,
  output logic [1:0] lanes_o,    // whose move it is
  input  logic       ready_i,
  input  logic       started_i,  // every earlier move has had its turn
  input  logic       drained_i   // and has ended
);
  logic active_q, waiting_q, is_last_window;
  move_kind_e kind_q;
  logic [3:0] window_q, next_window;
  bucket_t size, size_q, below_size_q, target, source, half_q, segment_q, offset_q, next_segment;

  assign size           = bucket_t'(1) << (window_bits_i - 4'd1);
  assign target         = bucket_t'(window_q) >> split_i << (window_bits_i - 4'd1) | segment_q | offset_q;
  assign source         = target | (half_q & below_size_q);
  assign next_segment   = segment_q == '0 ? half_q << 1 : segment_q << 1;
  assign next_window    = window_q + (4'd1 << split_i);
  assign is_last_window = next_window >= windows_i;
  assign idle_o         = !active_q;

  logic skips;

  assign skips   = kind_q == MoveFold && (segment_q | offset_q) == '0;
  assign valid_o = active_q && !waiting_q && !skips;
  assign move_o  = '{kind: kind_q, target: kind_q == MoveSend ? source : target, source: source};
  assign lanes_o = !split_i ? 2'b01 : kind_q != MoveSend ? 2'b11 : {window_q[0], !window_q[0]};

  always_ff @(posedge clk_i) begin
    size_q       <= size;
    below_size_q <= ~(bucket_t'('1) << (window_bits_i - 4'd1));

    if (!rst_ni) begin
      active_q <= 1'b0;
    end else if (reduce_i || aggregate_i || erase_i) begin
      {active_q, waiting_q} <= 2'b10;
      kind_q    <= reduce_i ? MoveFold : aggregate_i ? MoveSend : MoveErase;
      window_q  <= aggregate_i ? windows_i - 4'd1 : '0;
      half_q    <= aggregate_i ? size_q : size_q >> 1;
      segment_q <= '0;
      offset_q  <= '0;
    end else if (waiting_q) begin
      // The lanes' points reach the queue in the order of their turns.
      waiting_q <= kind_q == MoveSend ? !started_i : !drained_i;
    end else if (active_q && (ready_i || skips)) begin
      case (kind_q)
        MoveFold: begin
          offset_q <= (offset_q + 1'b1) & (half_q - 1'b1);
          if (offset_q + 1'b1 == half_q) begin
            segment_q <= next_segment & below_size_q;
            if (next_segment == size_q) begin
              window_q <= is_last_window ? '0 : next_window;
              if (is_last_window) {half_q, waiting_q, active_q} <= {half_q >> 1, 1'b1, !half_q[0]};
            end
          end
        end
        MoveSend: begin
          half_q <= half_q[0] ? size_q : half_q >> 1;
          if (half_q[0]) {window_q, waiting_q, active_q} <= {window_q - 4'd1, 1'b1, window_q != '0};
        end
        default: {offset_q, active_q} <= {offset_q + 1'b1, offset_q != '1};
      endcase
    end
  end
endmodule
