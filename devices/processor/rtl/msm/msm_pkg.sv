package msm_pkg;
  localparam int MaxWindowBits = 11;

  // What the arbiter does apart from sorting new points into buckets.
  typedef enum logic [1:0] {
    MoveFold,     // target += source
    MoveDouble,   // sum += sum
    MoveCollect,  // sum += source
    MoveErase     // target = 0, bit for bit
  } move_kind_e;

  typedef struct packed {
    move_kind_e         kind;
    logic               source_lane;  // of a collection; folds and erasures are for both lanes
    array_pkg::bucket_t target, source;
  } move_t;

  typedef struct packed {
    bus_pkg::beat_address_t points, scalars;
    logic [31:0]            count;
    logic [7:0]             lowest_bit;
    logic [3:0]             windows;
  } pass_t;
endpackage
