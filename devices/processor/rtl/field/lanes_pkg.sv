// Values that are one element of up to 384 bits, or two of 256 side by side.
package lanes_pkg;
  import fp_pkg::*;

  typedef struct packed {lanes_t z, y, x;} lanes_point_t;

  function automatic lanes_t in_each_lane(fp_t value, logic split);
    return split ? {2{value[255:0]}} : lanes_t'(value);
  endfunction
endpackage
