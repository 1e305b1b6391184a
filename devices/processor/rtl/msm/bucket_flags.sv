// Which buckets are full. Finding one flag of 2,048 takes a whole cycle, and so does changing one, but the arbiter
// needs each turn's changes in the next. So a port looks its flag up a cycle ahead, and then corrects it by the changes
// that the flags did not have yet.
module bucket_flags import isa_pkg::*, array_pkg::*, msm_pkg::*; #(
  parameter int Ports = 3
) (
  input  logic                clk_i,
  input  logic                empty_all_i,
  input  change_t [1:0]       changes_i,  // to different buckets

  // A port's bucket. If it advances, its next bucket takes that place in the next cycle.
  input  bucket_t [Ports-1:0] bucket_i, next_i,
  input  logic [Ports-1:0]    advances_i,
  output logic [Ports-1:0]    is_full_o
);
  logic [Buckets-1:0] full_q;
  change_t [1:0] changes_q;

  function automatic logic corrected(bucket_t bucket, logic is_full);
    for (int i = 0; i < 2; i++) if (changes_q[i].happens && changes_q[i].bucket == bucket) return changes_q[i].is_full;
    return is_full;
  endfunction

  always_ff @(posedge clk_i) begin
    changes_q <= changes_i;
    if (empty_all_i) begin
      full_q <= '0;
    end else begin
      for (int i = 0; i < 2; i++) if (changes_q[i].happens) full_q[changes_q[i].bucket] <= changes_q[i].is_full;
    end
  end

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    logic was_full_q;

    assign is_full_o[port] = corrected(bucket_i[port], was_full_q);
    always_ff @(posedge clk_i) begin
      was_full_q <= advances_i[port] ? corrected(next_i[port], full_q[next_i[port]]) : is_full_o[port];
    end
  end
endmodule
