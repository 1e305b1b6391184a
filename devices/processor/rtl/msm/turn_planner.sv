// Decides what the adder and the buckets do in each turn, from the buckets' flags alone. There is a turn every cycle in
// G1, and every fourth in G2.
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
//
// Any other move waits whenever R's bucket is full. No result may be under way to a bucket that it uses.
module turn_planner import array_pkg::*, msm_pkg::*; (
  input  logic  clk_i, rst_ni,
  input  logic  in_g2_i,
  input  logic  empty_buckets_i,

  input  logic  move_valid_i,
  input  move_t move_i,
  output logic  move_ready_o,

  input  logic  result_i,  // the adder gives a result, or its real part
  output logic  stalled_o,
  output plan_t plan_o     // all zeros, but for the cycle after a turn
);
  typedef struct packed {
    destination_e destination;
    bucket_t      bucket;
  } tag_t;

  // The oldest move, and the tag of the oldest sum under way, are taken from their queues while their flags are found.
  logic has_next_move, has_next_tag, has_move_q, has_tag_q, moves_on, tags_on;
  logic unused_room, unused_no_moves, unused_no_tags;
  move_t next_move, move_q;
  tag_t next_tag, tag_q;
  plan_t choice, plan;

  assign moves_on = !has_move_q || plan.takes_move;
  assign tags_on  = !has_tag_q || plan.takes_result;

  fifo #(.Width($bits(move_t))) u_moves (
    .clk_i, .rst_ni, .push_i(move_valid_i && move_ready_o), .pop_i(moves_on && has_next_move), .data_i(move_i),
    .head_o(next_move), .valid_o(has_next_move), .room_o(move_ready_o), .empty_o(unused_no_moves)
  );
  fifo #(.Width($bits(tag_t)), .LogDepth(7)) u_tags (
    .clk_i, .rst_ni, .push_i(plan_o.adds), .pop_i(tags_on && has_next_tag),
    .data_i({plan_o.destination, plan_o.right_bucket}),
    .head_o(next_tag), .valid_o(has_next_tag), .room_o(unused_room), .empty_o(unused_no_tags)
  );

  logic result_full, target_full, source_full, reads_result, reads_target, writes_target;
  change_t of_result, of_target;

  assign reads_result  = plan.adds && plan.left == FromResult;
  assign reads_target  = plan.adds && plan.right == FromBucket && !reads_result;
  assign writes_target = plan.writes && !plan.writes_result;
  assign of_result     = '{happens: reads_result || plan.writes_result, is_full: !result_full, bucket: tag_q.bucket};
  assign of_target     = '{
    happens: reads_target || writes_target, is_full: writes_target && !plan.erases, bucket: move_q.target
  };

  // The flags of the result's bucket, the target and the source are looked up a cycle ahead. Such a lookup misses the
  // changes of its own cycle, and a bucket that waits is not looked up again. Those flags are kept here instead.
  logic [2:0] looked_up, is_full, advances, is_kept_q, kept_q;
  bucket_t [2:0] bucket, next_bucket;
  change_t [1:0] changes;

  assign changes     = {of_result, of_target};
  assign bucket      = {tag_q.bucket, move_q.target, move_q.source};
  assign next_bucket = {next_tag.bucket, next_move.target, next_move.source};
  assign advances    = {tags_on, moves_on, moves_on};
  assign is_full     = is_kept_q & kept_q | ~is_kept_q & looked_up;
  assign {result_full, target_full, source_full} = is_full;

  bucket_flags u_flags (
    .clk_i, .empty_all_i(empty_buckets_i), .changes_i(changes), .bucket_i(next_bucket), .is_full_o(looked_up)
  );

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < 3; i++) begin
      is_kept_q[i] <= !advances[i] || is_changed(next_bucket[i], changes);
      kept_q[i]    <= advances[i] ? after_changes(1'b0, next_bucket[i], changes)
          : after_changes(is_full[i], bucket[i], changes);
    end
  end

  logic [1:0] phase_q;
  logic is_turn_q, has_result_q, has_bucket_result, has_point, is_same_bucket_q;
  source_e target_or_infinity;

  assign has_bucket_result  = has_result_q && tag_q.destination == ToBucket;
  assign has_point          = has_move_q && move_q.kind == MovePoint;
  assign target_or_infinity = target_full ? FromBucket : FromInfinity;

  always_comb begin
    choice = '0;
    choice.takes_result       = has_result_q;
    choice.result_destination = tag_q.destination;
    choice.left_bucket        = move_q.source;
    choice.right_bucket       = move_q.target;
    choice.written            = move_q.target;

    if (has_bucket_result && has_point && is_same_bucket_q) begin
      {choice.takes_move, choice.adds} = '1;
      choice.right = FromResult;
    end else if (has_bucket_result && result_full) begin
      choice.adds         = 1'b1;
      choice.left         = FromResult;
      choice.right        = FromBucket;
      choice.right_bucket = tag_q.bucket;
      {choice.takes_move, choice.writes} = {2{has_point && !target_full}};
    end else begin
      if (has_bucket_result) begin
        {choice.writes, choice.writes_result} = '1;
        choice.written = tag_q.bucket;
      end
      if (has_move_q) begin
        {choice.takes_move, choice.adds} = '1;
        choice.right = target_or_infinity;
        case (move_q.kind)
          MovePoint: begin
            choice.adds   = target_full || has_bucket_result;
            choice.writes = !target_full || has_bucket_result;
          end
          MoveFold:   {choice.adds, choice.left} = {source_full, FromBucket};
          MoveSend:   {choice.left, choice.destination} = {FromInfinity, target_full ? ToQueue : ToQueueEmpty};
          MoveErase:  {choice.adds, choice.writes, choice.erases} = 3'b011;
          MoveDouble: {choice.left, choice.right, choice.destination} = {FromSum, FromSum, ToSum};
          default:    {choice.left, choice.right, choice.destination} = {FromSum, FromQueue, ToSum};
        endcase
      end
    end
    choice.takes_point = choice.takes_move && has_point;
  end

  assign plan = is_turn_q ? choice : '0;

  always_ff @(posedge clk_i) begin
    phase_q      <= rst_ni ? phase_q + 2'd1 : '0;
    is_turn_q    <= !in_g2_i || phase_q == 2'd3;
    plan_o       <= rst_ni ? plan : '0;
    stalled_o    <= is_turn_q && has_point && !plan.takes_move;
    has_result_q <= rst_ni && (result_i || (has_result_q && !is_turn_q));
    has_move_q   <= rst_ni && (has_next_move || !moves_on);
    has_tag_q    <= rst_ni && (has_next_tag || !tags_on);
    if (moves_on) move_q <= next_move;
    if (tags_on) tag_q <= next_tag;
    is_same_bucket_q <= tags_on ? (moves_on ? next_tag.bucket == next_move.target : next_tag.bucket == move_q.target)
        : (moves_on ? tag_q.bucket == next_move.target : tag_q.bucket == move_q.target);
  end
endmodule
