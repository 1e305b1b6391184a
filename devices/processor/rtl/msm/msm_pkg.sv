package msm_pkg;
  import array_pkg::*;

  localparam int MaxWindowBits = 11;

  // What the arbiter can be asked.
  typedef enum logic [2:0] {
    MovePoint,    // target += a new point
    MoveFold,     // target += source
    MoveSend,     // the target goes to the running sum's queue
    MoveErase,    // target = 0, bit for bit
    MoveDouble,   // sum += sum
    MoveCollect   // sum += the point that it has taken from its queue
  } move_kind_e;

  typedef struct packed {
    move_kind_e kind;
    bucket_t    target, source;
  } move_t;

  // Where a result of the adder goes. One that is sent from an empty bucket only keeps its place in the order.
  typedef enum logic [1:0] {ToBucket, ToSum, ToQueue, ToQueueEmpty} destination_e;

  // A bucket that becomes full or empty.
  typedef struct packed {
    logic    happens, is_full;
    bucket_t bucket;
  } change_t;

  function automatic logic is_changed(bucket_t bucket, change_t [1:0] changes);
    return (changes[0].happens && changes[0].bucket == bucket) || (changes[1].happens && changes[1].bucket == bucket);
  endfunction

  // A bucket's flag after two changes, given what it was before.
  function automatic logic after_changes(logic is_full, bucket_t bucket, change_t [1:0] changes);
    for (int i = 0; i < 2; i++) if (changes[i].happens && changes[i].bucket == bucket) return changes[i].is_full;
    return is_full;
  endfunction

  // Where an operand of the adder comes from.
  typedef enum logic [2:0] {FromPoint, FromResult, FromSum, FromQueue, FromBucket, FromInfinity} source_e;

  // What the arbiter has decided for one turn.
  typedef struct packed {
    logic         takes_move, takes_point, takes_result;
    destination_e result_destination;
    logic         adds;
    source_e      left, right;
    bucket_t      left_bucket, right_bucket;
    destination_e destination;  // of the sum, which belongs to the right bucket
    logic         writes, writes_result, erases;
    bucket_t      written;
  } plan_t;

  // A scalar's digit in each window of a pass.
  typedef struct packed {
    logic [isa_pkg::WindowsPerPass-1:0]    is_nonzero, is_negative;
    bucket_t [isa_pkg::WindowsPerPass-1:0] bucket;
    logic [1:0]                            y_is_zero;  // of the point's two parts
  } digits_t;

  typedef struct packed {
    bus_pkg::beat_address_t points, scalars;
    logic [31:0]            count;
    logic [7:0]             lowest_bit;
    logic [3:0]             windows;
  } pass_t;

  // Enough blocks for the longest MSM.
  typedef logic [22:0] blocks_t;

  typedef struct packed {
    bus_pkg::beat_address_t source, mask, target;
    blocks_t                blocks;
  } packing_t;
endpackage
