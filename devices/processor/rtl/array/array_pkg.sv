// What the engines share: the PEs and the banks.
package array_pkg;
  // The cycles of a PE, with the register of the switch before it.
  localparam int PeLatency = fp_pkg::MulLatency + 3;
  // The cycles of karatsuba_join in G2, and of a read from the banks.
  localparam int JoinLatency = 9;
  localparam int BankLatency = 3;

  // Packed, since the simulator copies an unpacked array at every port that it passes.
  typedef fp_pkg::lanes_t [isa_pkg::Pes-1:0] lanes_per_pe_t;
  typedef fp_pkg::fr_t [isa_pkg::Pes-1:0] fr_per_pe_t;
  typedef fp_pkg::fp_t [isa_pkg::Slots-1:0] slots_t;
  typedef fp_pkg::fr_t [isa_pkg::TileColumns-1:0] scalar_row_t;
  typedef scalar_row_t [1:0] row_pair_t;
  typedef fp_pkg::fr_t [1:0] fr_pair_t;
  typedef fp_pkg::point_t [1:0] point_pair_t;

  // A scalar's place in the three tiles.
  typedef struct packed {
    logic [1:0]                              tile;
    logic [isa_pkg::LogTileRows-1:0]         row;
    logic [$clog2(isa_pkg::TileColumns)-1:0] column;
  } place_t;

  typedef logic [$clog2(isa_pkg::Buckets)-1:0] bucket_t;

  // A lane's use of the buckets in one cycle: it reads up to two of different parity, and writes one.
  typedef struct packed {
    logic [1:0]    reads;
    bucket_t [1:0] read;
    logic          writes;
    bucket_t       written;
  } bucket_access_t;

  // With two lanes, this bit of a bucket's address says whose it is. It also picks the RAM, so they share none.
  localparam int LaneBit = 3;

  function automatic logic [1:0] next_tile(logic [1:0] tile);
    return tile == 2'd2 ? 2'd0 : tile + 2'd1;
  endfunction
endpackage
