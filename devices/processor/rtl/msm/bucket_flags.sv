// Which buckets are full. Finding one flag of 2,048 takes a whole cycle, and so does changing one. A lookup answers in
// the next cycle, and knows the changes of every cycle before its own.
module bucket_flags import isa_pkg::*, array_pkg::*, msm_pkg::*; #(
  parameter int Ports = 3
) (
  input  logic                clk_i,
  input  logic                empty_all_i,
  input  change_t [1:0]       changes_i,  // to different buckets
  input  bucket_t [Ports-1:0] bucket_i,
  output logic [Ports-1:0]    is_full_o
);
  logic [Buckets-1:0] full_q;
  change_t [1:0] changes_q;

  always_ff @(posedge clk_i) begin
    for (int port = 0; port < Ports; port++) begin
      is_full_o[port] <= after_changes(full_q[bucket_i[port]], bucket_i[port], changes_q);
    end

    if (empty_all_i) begin
      full_q <= '0;
    end else begin
      for (int i = 0; i < 2; i++) if (changes_q[i].happens) full_q[changes_q[i].bucket] <= changes_q[i].is_full;
    end
    changes_q <= changes_i;
  end
endmodule
