// Feeds the point adder from new points, its own results and the buckets. It has a turn every cycle in G1, and
// every fourth in G2, whose points take two cycles to move.
//
// A bucket is empty while its content is in the adder, so one bucket can have many partial sums under way, and they
// merge as they meet. A result R always retires in its turn. A new point P waits in only one case:
//
//   R's bucket   P's bucket   adder            written
//   the same as P's           P + R
//   full         empty        R + its bucket   P
//   full         full         R + its bucket             P waits
//   empty        full         P + its bucket   R
//   empty        empty        P + infinity     R         (there is one write port)
//   no R         full         P + its bucket
//   no R         empty                         P
module bucket_arbiter import fp_pkg::*, isa_pkg::*, array_pkg::*, msm_pkg::*; (
  input  logic       clk_i, rst_ni,
  input  logic       in_g2_i,
  input  fp_t        one_i,
  input  logic       empty_buckets_i, reset_sum_i,
  output logic       idle_o, stalled_o,
  output point_pair_t sum_o,  // the running sum: real and imaginary parts

  input  logic       point_valid_i,
  input  bucket_t    point_bucket_i,
  input  point_t     point_i,
  output logic       imaginary_o, point_ready_o,

  // Never together with points. No result may be under way to a bucket or sum that a move uses.
  input  logic       move_valid_i,
  input  move_t      move_i,
  output logic       move_ready_o,
  output logic       has_source_o,  // among this arbiter's buckets
  input  logic       has_source_i,  // among those of the lane that the source is read from

  output bucket_access_t access_o,
  input  point_pair_t    buckets_i,
  output point_t         bucket_o,

  output logic       add_o,
  output point_t     left_o, right_o,
  input  logic       added_i,
  input  point_t     added_sum_i
);
  typedef enum logic [1:0] {FromPoint, FromResult, FromSum, FromBucket} source_e;

  typedef struct packed {
    logic    to_sum;
    bucket_t bucket;
  } tag_t;

  typedef struct packed {
    logic    adds, right_is_infinity;
    source_e left, right;
    bucket_t left_bucket, right_bucket;
    tag_t    tag;
    logic    writes, writes_result, erases;
    bucket_t written;
    logic    takes_point, takes_result, takes_move, updates_sum;
  } plan_t;

  logic [Buckets-1:0] full_q;
  logic [1:0] phase_q;
  logic is_turn, is_last, has_result, has_tag, has_sum_q, result_full, point_full, unused_tag_room, unused_room;
  point_t sum, result, real_sum_q, imaginary_sum_q;
  tag_t result_tag;
  plan_t choice, plan, plan_q;

  assign is_turn     = !in_g2_i || phase_q == 2'd0;
  assign imaginary_o = in_g2_i && phase_q == 2'd1;
  assign is_last     = !in_g2_i || imaginary_o;
  assign result_full = full_q[result_tag.bucket];
  assign point_full  = full_q[point_bucket_i];

  logic unused_lane;
  assign unused_lane  = move_i.source_lane;
  assign has_source_o = full_q[move_i.source];

  always_comb begin
    choice = '0;
    choice.takes_result = has_result;
    choice.written      = point_bucket_i;
    choice.right        = FromBucket;

    if (has_result && result_tag.to_sum) begin
      choice.updates_sum = 1'b1;
    end else if (has_result && point_valid_i && result_tag.bucket == point_bucket_i) begin
      {choice.adds, choice.takes_point} = '1;
      choice.right = FromResult;
      choice.tag   = result_tag;
    end else if (has_result && result_full) begin
      choice.adds         = 1'b1;
      choice.left         = FromResult;
      choice.right_bucket = result_tag.bucket;
      choice.tag          = result_tag;
      {choice.takes_point, choice.writes} = {2{point_valid_i && !point_full}};
    end else begin
      if (has_result) begin
        {choice.writes, choice.writes_result} = '1;
        choice.written = result_tag.bucket;
      end
      if (point_valid_i) begin
        {choice.takes_point, choice.adds} = {1'b1, point_full || has_result};
        choice.writes            = has_result || !point_full;
        choice.right_is_infinity = !point_full;
        choice.right_bucket      = point_bucket_i;
        choice.tag.bucket        = point_bucket_i;
      end else if (move_valid_i) begin
        choice.takes_move   = 1'b1;
        choice.adds         = has_source_i;
        choice.left         = FromBucket;
        choice.left_bucket  = move_i.source;
        choice.right_bucket = move_i.target;
        choice.tag          = '{to_sum: move_i.kind != MoveFold, bucket: move_i.target};
        unique case (move_i.kind)
          MoveFold:    choice.right_is_infinity = !full_q[move_i.target];
          MoveCollect: choice.right = FromSum;
          MoveDouble:  {choice.adds, choice.left, choice.right} = {has_sum_q, FromSum, FromSum};
          MoveErase:   {choice.adds, choice.writes, choice.erases, choice.written} = {3'b011, move_i.target};
        endcase
      end
    end
  end

  assign plan = is_turn ? choice : imaginary_o ? plan_q : '0;

  // The imaginary part of a bucket follows its real part.
  function automatic bucket_t address_of(bucket_t bucket);
    return bucket << in_g2_i | bucket_t'(imaginary_o);
  endfunction

  logic [1:0] reads;

  assign reads[0] = plan.adds && plan.left == FromBucket;
  assign reads[1] = plan.adds && plan.right == FromBucket && !plan.right_is_infinity;
  assign access_o = '{
    reads: reads, read: {address_of(plan.right_bucket), address_of(plan.left_bucket)},
    writes: plan.writes, written: address_of(plan.written)
  };

  assign bucket_o      = plan.erases ? '0 : plan.writes_result ? result : point_i;
  assign point_ready_o = is_last && plan.takes_point;
  assign move_ready_o  = is_last && plan.takes_move;
  assign stalled_o     = is_turn && point_valid_i && !plan.takes_point;
  assign idle_o        = !has_tag && !has_result;
  assign sum           = imaginary_o ? imaginary_sum_q : real_sum_q;
  assign sum_o[0]      = real_sum_q;
  assign sum_o[1]      = imaginary_sum_q;

  fifo #(.Width($bits(tag_t)), .LogDepth(6)) u_tags (
    .clk_i, .rst_ni, .push_i(is_turn && plan.adds), .pop_i(is_turn && plan.takes_result), .data_i(plan.tag),
    .head_o(result_tag), .valid_o(has_tag), .room_o(unused_tag_room)
  );
  fifo #(.Width($bits(point_t))) u_results (
    .clk_i, .rst_ni, .push_i(added_i), .pop_i(plan.takes_result), .data_i(added_sum_i),
    .head_o(result), .valid_o(has_result), .room_o(unused_room)
  );

  // The operands that are not buckets wait here while those are read.
  point_t left_q, right_q, infinity;
  logic left_read_q, right_read_q;

  assign infinity = '{x: '0, y: imaginary_o ? '0 : one_i, z: '0};
  assign left_o   = left_read_q ? buckets_i[0] : left_q;
  assign right_o  = right_read_q ? buckets_i[1] : right_q;

  always_ff @(posedge clk_i) begin
    phase_q <= rst_ni ? phase_q + 2'd1 : '0;
    plan_q  <= rst_ni && is_turn ? choice : '0;
    add_o   <= rst_ni && plan.adds;
    {right_read_q, left_read_q} <= reads;

    if (plan.adds) begin
      left_q  <= plan.left == FromPoint ? point_i : plan.left == FromResult ? result : sum;
      right_q <= plan.right_is_infinity ? infinity : plan.right == FromResult ? result : sum;
    end

    if (empty_buckets_i) begin
      full_q <= '0;
    end else if (is_turn) begin
      if (reads[1]) full_q[plan.right_bucket] <= 1'b0;
      if (plan.writes) full_q[plan.written] <= !plan.erases;
    end

    if (reset_sum_i) begin
      has_sum_q       <= 1'b0;
      real_sum_q      <= '{x: '0, y: one_i, z: '0};
      imaginary_sum_q <= '0;
    end else if (plan.updates_sum) begin
      has_sum_q <= 1'b1;
      if (imaginary_o) imaginary_sum_q <= result;
      else real_sum_q <= result;
    end
  end
endmodule
