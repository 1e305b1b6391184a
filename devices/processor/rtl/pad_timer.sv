// Says when the cycles since a program's start are a multiple of a period, which is 2 or more. If several periods have
// passed by the time that it is asked, it takes a cycle for each of them to find the next multiple.
module pad_timer import bus_pkg::*; (
  input  logic     clk_i,
  input  logic     is_running_i,
  input  logic     is_waiting_i,  // the period holds still from the cycle before
  input  address_t period_i,
  output logic     is_on_time_o
);
  typedef logic [$bits(address_t):0] signed_t;

  address_t elapsed_q, step_q;
  signed_t left_q;  // the cycles until the next multiple, which is negative while it is one that has passed

  assign is_on_time_o = left_q == '0;

  always_ff @(posedge clk_i) begin
    elapsed_q <= is_running_i ? elapsed_q + 1'b1 : '0;
    step_q    <= period_i - 1'b1;

    if (!is_waiting_i) left_q <= signed_t'(period_i) - signed_t'(elapsed_q);
    else if (left_q[$bits(address_t)]) left_q <= left_q + signed_t'(step_q);
    else left_q <= left_q - 1'b1;
  end
endmodule
