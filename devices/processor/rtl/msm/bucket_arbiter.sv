// Feeds the point adder from new points, its own results and the buckets, as turn_planner decides. A plan is carried
// out in the cycle after its turn, and in G2 once more for the imaginary parts.
module bucket_arbiter import fp_pkg::*, array_pkg::*, msm_pkg::*; (
  input  logic           clk_i, rst_ni,
  input  logic           in_g2_i,
  input  fp_t            one_i,
  input  logic           empty_buckets_i,
  output logic           stalled_o,
  // Leaving aside the running sum's moves: whether all have had their turn, and whether all have ended.
  output logic           started_o, drained_o,

  // A new point's x and y. In G2 they take two cycles, and imaginary_o says which parts to show.
  input  logic           point_valid_i,
  input  bucket_t        point_bucket_i,
  input  fp_t            x_i, y_i,
  output logic           imaginary_o, point_ready_o,

  // Any other move. It may only be given while move_ready_o, and never together with a point.
  input  logic           move_valid_i,
  input  move_t          move_i,
  output logic           move_ready_o,

  // The running sum's operands, as real and imaginary parts, and the results that are for it.
  input  point_pair_t    sum_i, queued_i,
  output logic           result_valid_o, result_is_imaginary_o,
  output destination_e   result_destination_o,
  output point_t         result_o,

  output bucket_access_t access_o,
  input  point_pair_t    buckets_i,
  output point_t         bucket_o,

  output logic           add_o,
  output point_t         left_o, right_o,
  input  logic           added_i,
  input  point_t         added_sum_i
);
  // A point's parts join one queue, and with the last of them its move joins the planner's.
  logic has_point_room, has_last_part, pushes_part, was_added_q;
  logic unused_has_point, unused_no_points, unused_has_result, unused_room, unused_no_results;
  fp_t x, y;
  move_t point_move;
  plan_t planned, planned_q, plan;

  assign has_last_part = !in_g2_i || imaginary_o;
  assign point_ready_o = has_point_room && has_last_part && move_ready_o;
  assign pushes_part   = point_valid_i && (has_last_part ? point_ready_o : has_point_room);
  assign point_move    = '{kind: MovePoint, target: point_bucket_i, source: '0};

  always_ff @(posedge clk_i) begin
    imaginary_o <= rst_ni && in_g2_i && (imaginary_o ^ pushes_part);
    was_added_q <= added_i;
  end

  fifo #(.Width(2 * $bits(fp_t)), .LogDepth(3)) u_points (
    .clk_i, .rst_ni, .push_i(pushes_part), .pop_i(plan.takes_point), .data_i({y_i, x_i}),
    .head_o({y, x}), .valid_o(unused_has_point), .room_o(has_point_room), .empty_o(unused_no_points)
  );
  fifo #(.Width($bits(point_t))) u_results (
    .clk_i, .rst_ni, .push_i(added_i), .pop_i(plan.takes_result), .data_i(added_sum_i),
    .head_o(result_o), .valid_o(unused_has_result), .room_o(unused_room), .empty_o(unused_no_results)
  );
  turn_planner u_planner (
    .clk_i, .rst_ni, .in_g2_i, .empty_buckets_i,
    .move_valid_i(move_valid_i || (point_valid_i && point_ready_o)), .move_i(move_valid_i ? move_i : point_move),
    .move_ready_o, .result_i(added_i && !(in_g2_i && was_added_q)), .stalled_o, .plan_o(planned)
  );

  // Carrying out a plan.
  logic is_imaginary_q, unused_fields;
  logic [1:0] reads;
  point_t point;

  always_ff @(posedge clk_i) begin
    is_imaginary_q <= rst_ni && in_g2_i && (planned.takes_move || planned.takes_result);
    planned_q      <= planned;
  end

  // The imaginary part of a bucket follows its real part.
  function automatic bucket_t address_of(bucket_t bucket);
    return bucket << in_g2_i | bucket_t'(is_imaginary_q);
  endfunction

  assign plan     = is_imaginary_q ? planned_q : planned;
  assign point    = '{x: x, y: y, z: is_imaginary_q ? '0 : one_i};
  assign reads    = plan.adds ? {plan.right == FromBucket, plan.left == FromBucket} : '0;
  assign bucket_o = plan.erases ? '0 : plan.writes_result ? result_o : point;
  assign access_o = '{
    reads: reads, read: {address_of(plan.right_bucket), address_of(plan.left_bucket)},
    writes: plan.writes, written: address_of(plan.written)
  };

  assign unused_fields         = ^{plan.takes_move, plan.destination};
  assign result_valid_o        = plan.takes_result;
  assign result_is_imaginary_o = is_imaginary_q;
  assign result_destination_o  = plan.result_destination;

  // The operands that are not buckets wait while those are read.
  logic [BankLatency:1] adding_q;

  always_ff @(posedge clk_i) adding_q <= rst_ni ? {adding_q[BankLatency-1:1], plan.adds} : '0;
  assign add_o = adding_q[BankLatency];

  for (genvar side = 0; side < 2; side++) begin : gen_operand
    logic [BankLatency:1] waits_q;
    logic waits;
    source_e source;
    point_t chosen_q, waited, operand;

    assign source = side == 0 ? plan.left : plan.right;
    assign waits  = plan.adds && !reads[side];

    always_ff @(posedge clk_i) begin
      waits_q <= {waits_q[BankLatency-1:1], waits};
      if (waits) begin
        if (side == 0 && source == FromPoint) chosen_q <= point;
        else if (side == 1 && source == FromQueue) chosen_q <= queued_i[is_imaginary_q];
        else if (source == FromResult) chosen_q <= result_o;
        else if (source == FromSum) chosen_q <= sum_i[is_imaginary_q];
        else chosen_q <= '{x: '0, y: is_imaginary_q ? '0 : one_i, z: '0};
      end
    end
    delay #(.Width($bits(point_t)), .Cycles(BankLatency - 1)) u_wait (
      .clk_i, .enable_i(waits_q[BankLatency-1:1]), .data_i(chosen_q), .data_o(waited)
    );
    assign operand = waits_q[BankLatency] ? waited : buckets_i[side];
  end

  assign left_o  = gen_operand[0].operand;
  assign right_o = gen_operand[1].operand;

  // The moves that wait for a turn, and the sums under way.
  logic joins, starts, opens, closes, joined_q;
  logic [3:0] waiting_q;
  logic [6:0] under_way_q;

  assign joins  = move_valid_i ? !(move_i.kind inside {MoveDouble, MoveCollect}) : point_valid_i && point_ready_o;
  assign starts = planned.takes_move && planned.destination != ToSum;
  assign opens  = planned.adds && planned.destination != ToSum;
  assign closes = planned.takes_result && planned.result_destination != ToSum;

  assign started_o = !joined_q && waiting_q == '0;
  assign drained_o = started_o && under_way_q == '0;

  always_ff @(posedge clk_i) begin
    joined_q    <= rst_ni && joins;
    waiting_q   <= rst_ni ? waiting_q + 4'(joined_q) - 4'(starts) : '0;
    under_way_q <= rst_ni ? under_way_q + 7'(opens) - 7'(closes) : '0;
  end
endmodule
