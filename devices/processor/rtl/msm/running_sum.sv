// Joins the points of an MSM's bits by Horner's rule: for each point in its queue, it doubles the sum and then adds the
// point. Each step has to wait for the last, and so takes one turn in a whole round trip of the adder. Hence it works
// behind the next pass, and only the last pass's points are waited for.
module running_sum import fp_pkg::*, array_pkg::*, msm_pkg::*; (
  input  logic        clk_i, rst_ni,
  input  logic        in_g2_i,
  input  fp_t         one_i,
  input  logic        begin_i,   // the sum becomes infinity
  input  logic        wiping_i,  // zeros go through the queue meanwhile
  output logic        idle_o,
  output point_pair_t sum_o, queued_o,  // real and imaginary parts

  // A place in the queue is booked before its point sets out.
  input  logic        book_i,
  output logic        has_place_o,
  input  logic        push_i, is_empty_i,
  input  point_t      point_i,

  output logic        move_valid_o,
  output move_t       move_o,
  input  logic        move_ready_i,
  input  logic        result_valid_i, result_is_imaginary_i,
  input  point_t      result_i
);
  localparam int LogDepth = 7;

  logic has_head, head_is_empty, is_empty, takes, takes_last, takes_imaginary_q, unused_room;
  logic has_sum_q, doubles_q, collects_q, waiting_q, is_wiping_q;
  logic [LogDepth:0] booked_q;
  point_t head;

  // The zeros are marked as empty, so they start no move.
  fifo #(.Width(1 + $bits(point_t)), .LogDepth(LogDepth)) u_queue (
    .clk_i, .rst_ni, .push_i(push_i || wiping_i), .pop_i(takes),
    .data_i(wiping_i ? {1'b1, point_t'(0)} : {is_empty_i, point_i}),
    .head_o({head_is_empty, head}), .valid_o(has_head), .room_o(unused_room), .empty_o(is_empty)
  );

  assign takes       = has_head && !move_valid_o && !waiting_q;
  assign takes_last  = takes && (!in_g2_i || takes_imaginary_q);
  assign has_place_o = !booked_q[LogDepth] && !(in_g2_i && booked_q[LogDepth-1]);
  assign idle_o      = booked_q == '0 && is_empty && !move_valid_o && !waiting_q;

  assign move_valid_o = (doubles_q || collects_q) && !waiting_q;
  assign move_o       = '{kind: doubles_q ? MoveDouble : MoveCollect, target: '0, source: '0};

  always_ff @(posedge clk_i) begin
    is_wiping_q <= rst_ni && (wiping_i || (is_wiping_q && !is_empty));
    booked_q    <= rst_ni && !is_wiping_q ? booked_q + (LogDepth + 1)'(book_i) - (LogDepth + 1)'(takes_last) : '0;

    if (takes && !takes_imaginary_q) queued_o[0] <= head;
    if (takes) queued_o[1] <= head;

    if (!rst_ni) begin
      {takes_imaginary_q, doubles_q, collects_q, waiting_q} <= '0;
    end else if (takes) begin
      takes_imaginary_q <= !takes_last;
      doubles_q         <= takes_last && has_sum_q;
      collects_q        <= takes_last && !head_is_empty;
    end else if (move_valid_o && move_ready_i) begin
      waiting_q  <= 1'b1;
      doubles_q  <= 1'b0;
      collects_q <= collects_q && doubles_q;
    end else if (result_valid_i && result_is_imaginary_i == in_g2_i) begin
      waiting_q <= 1'b0;
    end

    if (begin_i) begin
      has_sum_q <= 1'b0;
      sum_o[0]  <= '{x: '0, y: one_i, z: '0};
      sum_o[1]  <= '0;
    end else if (result_valid_i) begin
      has_sum_q <= 1'b1;
      if (result_is_imaginary_i) sum_o[1] <= result_i;
      else sum_o[0] <= result_i;
    end
  end
endmodule
