// Modular adders that work on one element of up to 384 bits, or on two of 256 side by side.
//
// An element leaves its lane's top bit clear, so a sum never carries into the upper lane. Before a subtraction that
// bit of the lower lane is set, and takes the borrow that would otherwise leave the lane.
package lanes_pkg;
  import fp_pkg::*;

  typedef struct packed {lanes_t z, y, x;} lanes_point_t;

  typedef struct packed {
    logic   split;
    lanes_t value;  // in each lane
  } modulus_t;

  function automatic lanes_t in_each_lane(fp_t value, logic split);
    return split ? {2{value[255:0]}} : lanes_t'(value);
  endfunction

  function automatic lanes_t lanes_add(lanes_t a, lanes_t b, modulus_t p);
    lanes_t sum = a + b;
    lanes_t less = {sum[511:256], sum[255] || p.split, sum[254:0]} - p.value;
    logic lower_fits = p.split ? less[255] == sum[255] : less[511];
    return {less[511] ? sum[511:256] : less[511:256], lower_fits ? sum[255:0] : {less[255] && !p.split, less[254:0]}};
  endfunction

  function automatic lanes_t lanes_sub(lanes_t a, lanes_t b, modulus_t p);
    lanes_t difference = {a[511:256], a[255] || p.split, a[254:0]} - b;
    logic lower_wraps = p.split ? !difference[255] : difference[511];
    lanes_t wrap = {difference[511] ? p.value[511:256] : fr_t'(0), lower_wraps ? p.value[255:0] : fr_t'(0)};
    lanes_t result = difference + wrap;
    return {result[511:256], result[255] && !p.split, result[254:0]};
  endfunction
endpackage
