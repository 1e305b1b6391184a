//! The disassembler.

use heck::AsSnakeCase;

use crate::isa::{Micro, Operation, Space, Unit};

fn operand(space: Space, index: u32) -> String {
    let is_tap = |&(unit, is_late): &(Unit, bool)| space == Space::Bypass && unit.tap(is_late) == index;
    match Unit::ALL.into_iter().flat_map(|unit| [(unit, false), (unit, true)]).find(is_tap) {
        Some((unit, is_late)) => {
            format!("{}{}", AsSnakeCase(format!("{unit:?}")), if is_late { "'" } else { "" })
        }
        None => format!("{}[{index}]", AsSnakeCase(format!("{space:?}"))),
    }
}

/// A line for each instruction, after the cycle of its issue. A unit's name stands for its forwarded result, with a
/// prime for that of the cycle before, and `_` for a result that is only forwarded.
pub fn listing(code: &[Micro]) -> String {
    let mut cycle = 0;
    let line = |micro: &Micro| {
        let result = match micro.result_space {
            Space::Bypass => "_".into(),
            space => operand(space, micro.result),
        };
        let mut operands = operand(micro.left_space, micro.left);
        if matches!(
            micro.operation,
            Operation::Add | Operation::Subtract | Operation::Multiply | Operation::Divide
        ) {
            operands += &format!(", {}", operand(micro.right_space, micro.right));
        }
        let (issued, name) = (cycle, AsSnakeCase(format!("{:?}", micro.operation)));
        cycle += 1 + micro.pause;
        format!("{issued:5}  {result:>9} = {name} {operands}\n")
    };
    code.iter().map(line).collect()
}
