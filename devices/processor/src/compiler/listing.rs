//! The disassembler of L2 routines.

use std::fmt::Debug;

use heck::ToSnakeCase;

use crate::isa::{Micro, Operation, Space, Unit};

/// The name of an enumeration's member, as the manual spells it.
fn name(member: impl Debug) -> String {
    format!("{member:?}").to_snake_case()
}

fn operand(space: Space, index: u32) -> String {
    if space == Space::Bypass {
        for unit in Unit::ALL {
            if index == unit.tap(false) {
                return name(unit);
            }
            if index == unit.tap(true) {
                return format!("{}'", name(unit));
            }
        }
    }
    format!("{}[{index}]", name(space))
}

fn has_two_operands(operation: Operation) -> bool {
    matches!(operation, Operation::Add | Operation::Subtract | Operation::Multiply | Operation::Divide)
}

/// Disassembles a routine into a line for each instruction, after the cycle of its issue.
///
/// A unit's name stands for its forwarded result, with a prime for that of the cycle before. `_` stands for a result
/// that is only forwarded.
pub fn listing(code: &[Micro]) -> String {
    let mut text = String::new();
    let mut cycle = 0;
    for micro in code {
        let result = match micro.result_space {
            Space::Bypass => "_".into(),
            space => operand(space, micro.result),
        };
        let mut operands = operand(micro.left_space, micro.left);
        if has_two_operands(micro.operation) {
            operands += &format!(", {}", operand(micro.right_space, micro.right));
        }
        text += &format!("{cycle:5}  {result:>9} = {} {operands}\n", name(micro.operation));
        cycle += 1 + micro.pause;
    }
    text
}
