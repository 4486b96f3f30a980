//! Paths, calls, methods and closures.

use std::rc::Rc;

use specula_source::index;
use specula_source::signature::{domain_shim, is_named};
use syn::{Expr, ExprCall, ExprClosure, ExprMethodCall, ExprPath, FnArg, ReturnType, Type};

use super::futures::only_makes_future;
use super::typing::angled;
use super::{Code, Flow, Frame, Jump, Machine, Place, Role, Spelling, Value, shown, unit};
use crate::program::{Constant, Definition, Function, LIBRARY_SCOPE, Resolved, address, name_of};
use crate::term::{Head, Term};
use crate::types::{Kind, Ty, Width};

/// Calls that nest deeper than this are taken for a recursion that the arguments do not end.
const MAX_ROUTE: usize = 64;
pub(super) const RETURN: &str = "'return";

/// What a path names.
pub(super) enum Named<'a> {
    Function(Function<'a>),
    Constant(Constant<'a>),
    Constructor(Ty, usize),
    Member(Ty, String),
    /// `Trait::name`, where the first argument or the context gives the type.
    OfTrait(String),
    /// `Box::new` and the like.
    Identity,
    Unknown,
}

impl<'a> Machine<'a> {
    pub(super) fn named(&mut self, qself: Option<&syn::QSelf>, path: &syn::Path) -> Named<'a> {
        let (first, last) = (&path.segments[0].ident, name_of(&path.segments[path.segments.len() - 1].ident));
        let ty = match (qself, self.generic(first), path.segments.len()) {
            (Some(qself), ..) => self.lower(&qself.ty),
            (_, Some(ty), 1) => return Named::Constructor(ty, 0),
            (_, Some(ty), 2) => ty,
            (_, Some(_), _) => return Named::Unknown,
            _ => match self.program.resolve(self.frame.scope, path) {
                Resolved::Item(Definition::Function(function), 0) => return Named::Function(function),
                Resolved::Item(Definition::Constant(constant), 0) => return Named::Constant(constant),
                Resolved::Item(Definition::Adt(_) | Definition::Alias(..), 0) => {
                    return Named::Constructor(self.lower_prefix(path, 0), 0);
                }
                Resolved::Item(Definition::Variant(_, variant), 0) => {
                    let trailing = usize::from(
                        path.segments.len() > 1 && path.segments[path.segments.len() - 1].arguments.is_none(),
                    );
                    return Named::Constructor(self.lower_prefix(path, trailing), variant);
                }
                Resolved::Item(Definition::Trait(..), 1) => return Named::OfTrait(last),
                Resolved::Item(Definition::Adt(_) | Definition::Alias(..), 1) | Resolved::Builtin(.., 1) => {
                    self.lower_prefix(path, 1)
                }
                Resolved::Erased(1) if ["new", "pin", "from"].contains(&last.as_str()) => {
                    return Named::Identity;
                }
                Resolved::Erased(1) if last == "default" => return Named::OfTrait(last),
                _ => return Named::Unknown,
            },
        };
        let variant = self
            .adt_of(&ty)
            .filter(|adt| adt.is_enum)
            .and_then(|adt| adt.variants.iter().position(|variant| *variant.name == last));
        match variant {
            Some(variant) => Named::Constructor(ty, variant),
            None => Named::Member(ty, last),
        }
    }

    pub(super) fn path_value(&mut self, path: &'a ExprPath) -> Flow<'a> {
        match self.constant_value(path.qself.as_ref(), &path.path)? {
            Some(value) => Ok(value),
            None if name_of(&path.path.segments[path.path.segments.len() - 1].ident)
                .chars()
                .all(|c| !c.is_lowercase()) =>
            {
                self.blame(path);
                self.hole(format!("the value of `{}` is not known", shown(path)))
            }
            None => Ok(Value::code(Code::Path(path, self.frame.clone()))),
        }
    }

    /// The value of a constant, a const parameter or a variant without fields.
    pub(super) fn constant_value(
        &mut self,
        qself: Option<&syn::QSelf>,
        path: &syn::Path,
    ) -> Flow<'a, Option<Value<'a>>> {
        Ok(Some(match self.named(qself, path) {
            Named::Constructor(ty, variant) => match self.types.kind(&ty) {
                Some(Kind::Const(number)) => Value::Data(
                    Term::int(number),
                    self.types.open((self.frame.context, address(path), 1), true),
                ),
                Some(Kind::Adt(adt)) if self.program.adts[adt].variants[variant].fields.is_empty() => {
                    Value::Parts(ty, variant, Rc::new([]))
                }
                _ => return Ok(None),
            },
            Named::Constant(constant) => {
                self.constant(constant, self.fresh_frame(constant.scope, address(path)))?
            }
            // As in `Self { raw: R::INIT }`, where only the use of the result tells `R` to the next pass.
            Named::Member(ty, name)
                if self.types.kind(&ty).is_none()
                    && !self.types.is_final
                    && !name.contains(char::is_lowercase) =>
            {
                super::opaque(
                    self.open_type(path, 10),
                    "a value whose type could not be inferred; write the type out",
                )
            }
            Named::Member(ty, name) => {
                let mut members = self.candidates(&ty, &name, Spelling::Path(qself, path))?;
                if members.len() > 1 {
                    members.retain(|(owner, _)| self.is_for(*owner, &ty, address(path)));
                }
                let Some(&(owner, Definition::Constant(constant))) = members.first() else { return Ok(None) };
                let frame = self.member_frame(owner, constant.scope, &ty, address(path));
                self.constant(constant, frame)?
            }
            _ => return Ok(None),
        }))
    }

    fn constant(&mut self, constant: Constant<'a>, frame: Frame<'a>) -> Flow<'a> {
        let (value, ty) = self.in_frame(frame, |machine| {
            Ok((machine.scoped(|it| it.eval(constant.value))?, machine.lower(constant.ty)))
        })?;
        self.expect(&value, &ty);
        Ok(match value {
            _ if constant.is_static && self.is_interior(&ty) => {
                return self.hole(format!("the static `{}` can change", constant.name));
            }
            Value::Data(term, ty)
                if term.is_literal() && constant.scope != LIBRARY_SCOPE && term.as_bool().is_none() =>
            {
                Value::Data(Term::new(Head::Constant(name_of(constant.name).into()), [term]), ty)
            }
            value => value,
        })
    }

    pub(super) fn call(&mut self, call: &'a ExprCall) -> Flow<'a> {
        let path = match &*call.func {
            Expr::Path(path) if self.local(path).is_none() => path,
            callee => {
                let callee = self.place(callee)?;
                let args = self.eval_all(&call.args)?;
                return self.apply(&self.read(&self.pointee(&callee)), args);
            }
        };
        let args = self.eval_all(&call.args)?;
        if self.in_library() && path.path.segments[0].ident == "native" {
            return self.native(path, args);
        }
        self.call_path(path, args)
    }

    fn call_path(&mut self, path: &'a ExprPath, mut args: Vec<Value<'a>>) -> Flow<'a> {
        self.blame(path);
        let given = self.lower_arguments(path.path.segments.last().and_then(|last| angled(&last.arguments)));
        let (ty, name) = match self.named(path.qself.as_ref(), &path.path) {
            Named::Function(function) => {
                return self.invoke(function, self.fresh_frame(function.scope, address(path)), &given, args);
            }
            Named::Constructor(ty, variant) => return Ok(self.construct(ty, variant, args)),
            Named::Identity if args.len() == 1 => return Ok(args.remove(0)),
            Named::Member(ty, name) => (ty, name),
            Named::OfTrait(name) => match args.first().filter(|_| !name.contains("from")) {
                Some(first) => (self.type_of(first), name),
                None => (self.open_type(path, 9), name),
            },
            _ => return self.size_of(&path.path).map_or_else(|| self.foreign_call(path, &args), Ok),
        };
        // In `T::method(value)`, the value may be all that tells the type.
        if let Some(first) = args.first().filter(|_| self.types.peek(&ty).is_none())
            && let Some((_, Definition::Function(method))) = self.visible_member(&self.type_of(first), &name)
            && method.signature.receiver().is_some()
        {
            self.expect(first, &ty);
        }
        if self.types.kind(&ty).is_none() {
            if self.types.is_final && !args.is_empty() {
                return self
                    .hole(format!("the type in `{}` could not be inferred; write it out", shown(path)));
            }
            return Ok(super::opaque(ty, "a value whose type could not be inferred; write the type out"));
        }
        if name.starts_with("__specula_domain_") {
            return self.domain(&ty, &name);
        }
        let members = self.candidates(&ty, &name, Spelling::Path(path.qself.as_ref(), &path.path))?;
        match self.select(&members, &ty, &args, address(path)) {
            Some((function, frame)) => self.invoke(function, frame, &given, args),
            None => self.hole(format!("`{}` is not supported", shown(path))),
        }
    }

    /// The result of `size_of::<u32>()` and the like. The type must be spelt out, since ours do not tell a value
    /// from a reference to it.
    fn size_of(&self, function: &syn::Path) -> Option<Value<'a>> {
        let Resolved::Foreign(names) = self.program.resolve(self.frame.scope, function) else { return None };
        if !["size_of", "std::mem::size_of", "core::mem::size_of"].contains(&names.join("::").as_str()) {
            return None;
        }
        let argument = angled(&function.segments.last()?.arguments)?.args.first()?;
        let syn::GenericArgument::Type(Type::Path(ty)) = argument else { return None };
        let bytes = match self.program.resolve(self.frame.scope, &ty.path) {
            Resolved::Builtin(Kind::Bool, _, 0) => 1,
            Resolved::Builtin(Kind::Char, _, 0) => 4,
            Resolved::Builtin(Kind::Int(width), _, 0) => width.bits / 8,
            _ => return None,
        };
        Some(Value::Data(Term::int(bytes.into()), Kind::Int(Width::USIZE).ty()))
    }

    /// The values of an argument's domain, which a generated driver asks for by this name.
    fn domain(&mut self, ty: &Ty, shim: &str) -> Flow<'a> {
        let owner = self.adt_of(ty).map(|adt| adt.name.to_string());
        for function in self.program.index.functions.iter().filter(|function| function.owner == owner) {
            let (index::Role::Action(options) | index::Role::Operation(options)) = &function.role else {
                continue;
            };
            if let Some(domain) = options
                .domains
                .iter()
                .find(|domain| domain_shim(&function.signature.ident, &domain.argument) == shim)
            {
                return self.eval_in(function.module + 1, ty, Value::Gone, &domain.values);
            }
        }
        self.hole("this argument has no domain")
    }

    pub(super) fn construct(&mut self, ty: Ty, variant: usize, mut parts: Vec<Value<'a>>) -> Value<'a> {
        for (field, part) in parts.iter_mut().enumerate() {
            self.expect(part, &self.field_type(&ty, variant, field));
        }
        Value::Parts(ty, variant, parts.into())
    }

    pub(super) fn method(&mut self, call: &'a ExprMethodCall) -> Flow<'a> {
        let written = self.place(&call.receiver)?;
        // In a slot, the receiver's indices are kept up to date if an argument ends the turn.
        let held = self.temporary(Value::Ref(written));
        let args = self.eval_all(&call.args)?;
        let Value::Ref(written) = self.read(&held) else { return Err(Jump::Ended) };
        self.blame(&call.method);
        self.note_point(call.method.span());
        let given = self.lower_arguments(call.turbofish.as_ref());
        let name = (&*name_of(&call.method), Spelling::Method(&call.receiver));
        self.call_method(&written, name, &given, args, address(call))
    }

    pub(crate) fn call_method(
        &mut self,
        written: &Place,
        (name, spelling): (&str, Spelling<'_>),
        given: &[Ty],
        mut args: Vec<Value<'a>>,
        route: usize,
    ) -> Flow<'a> {
        let mut place = self.referent(written);
        let is_clone = ["clone", "to_owned"].contains(&name);
        // Every type has these, so they take the receiver as it is written, be it a reference or a pointer.
        let is_conversion = ["into", "try_into"].contains(&name);
        let mut pointer = None;
        while self.is_pointer(&place)
            && !is_conversion
            && !(is_clone && self.derives(&self.type_of(&self.read(&place)), "Transparent"))
            && self.visible_member(&self.type_of(&self.read(&place)), name).is_none()
        {
            let content = self.referent(&self.behind(&place));
            pointer = Some(std::mem::replace(&mut place, content));
        }
        let value = self.read(&place);
        let ty = self.type_of(&value);
        match &value {
            // What is done to a field that is marked `skip` is no part of the model.
            Value::Opaque(_, mystery)
                if (mystery.skipped.is_some() && !args.iter().any(Value::refers)) || is_clone =>
            {
                return Ok(Value::Opaque(
                    self.types.open((self.frame.context, route, 7), false),
                    mystery.clone(),
                ));
            }
            Value::Opaque(_, mystery)
                if mystery.skipped.is_none() && ["to_string", "into"].contains(&name) =>
            {
                return Ok(value);
            }
            Value::Opaque(..) | Value::Gone => return self.baffled(&value),
            _ => {}
        }
        let members = self.candidates(&ty, name, spelling)?;
        let Some((function, frame)) = self.select(&members, &ty, &args, route) else {
            let through =
                ["deref_mut", "deref"].into_iter().find(|deref| self.user_member(&ty, deref).is_some());
            let Some(deref) = through else {
                // A `Pin` is what it points to.
                if ["get_mut", "get_ref"].contains(&name)
                    && args.is_empty()
                    && self.adt_of(&ty).is_some_and(|adt| adt.scope != LIBRARY_SCOPE)
                {
                    return Ok(Value::Ref(place));
                }
                return self.hole(format!("`{name}` is not supported for {}", self.describe(&ty)));
            };
            let target = self.call_member(&ty, deref, vec![Value::Ref(place)])?;
            let target = self.temporary(target);
            return self.call_method(&target, (name, spelling), given, args, route ^ 1);
        };
        let receiver = match function.signature.receiver() {
            Some(receiver) if ["Arc", "Rc"].iter().any(|name| is_named(&receiver.ty, name)) => {
                match pointer {
                    Some(pointer) if pointer == *written => self.take(&pointer)?,
                    pointer => Value::Ref(pointer.unwrap_or(place)),
                }
            }
            Some(receiver) if receiver.reference.is_some() && receiver.mutability.is_none() => {
                self.borrow(&place)
            }
            Some(receiver) if receiver.reference.is_some() || receiver.colon_token.is_some() => {
                Value::Ref(place)
            }
            _ if is_conversion && function.scope == LIBRARY_SCOPE => self.take(written)?,
            _ if function
                .owner
                .is_some_and(|it| matches!(*self.program.impls[it].syntax.self_ty, Type::Reference(_))) =>
            {
                Value::Ref(place)
            }
            _ if self.is_iterator(&ty) && function.scope == LIBRARY_SCOPE => {
                self.write(&place, Value::Gone)?;
                value
            }
            _ => self.take(&place)?,
        };
        args.insert(0, receiver);
        self.invoke(function, frame, given, args)
    }

    pub(crate) fn invoke(
        &mut self,
        function: Function<'a>,
        frame: Frame<'a>,
        given: &[Ty],
        mut args: Vec<Value<'a>>,
    ) -> Flow<'a> {
        let (signature, is_library) = (function.signature, function.scope == LIBRARY_SCOPE);
        if self.route.len() > MAX_ROUTE {
            return self
                .hole(format!("`{}` calls itself, and the depth depends on the state", signature.ident));
        }
        let is_generator =
            is_library && matches!(&signature.output, ReturnType::Type(_, ty) if is_named(ty, "Lazy"));
        let frame = Frame { copies_items: self.copies_items(&function), function: Some(function), ..frame };
        if frame.copies_items
            && let Some(value) = self.in_place_of(&function, &frame, &args)?
        {
            return Ok(value);
        }
        let frame = self.in_frame(frame, |machine| {
            machine.add_generics(&signature.generics, given);
            for (input, arg) in signature.inputs.iter().zip(&mut args) {
                match input {
                    FnArg::Typed(input) => *arg = machine.coerce(arg.clone(), &input.ty),
                    FnArg::Receiver(receiver) if !is_library => {
                        *arg = machine.coerce(arg.clone(), &receiver.ty)
                    }
                    FnArg::Receiver(_) => {}
                }
            }
            machine.frame.returns = match &signature.output {
                ReturnType::Type(_, ty) if !is_generator => Some(machine.lower(ty)),
                _ => None,
            };
            machine.frame.clone()
        });
        if signature.asyncness.is_some() {
            return Ok(self.async_call(function, frame, args));
        }
        if is_generator {
            return Ok(Value::code(Code::Suspended(function, frame, args, false)));
        }
        let is_plain = signature.constness.is_some();
        if is_library && !is_plain {
            self.joined(&|machine| machine.enter(function, frame.clone(), args.clone()))
        } else {
            self.enter(function, frame, args)
        }
    }

    /// Calls a function with arguments about which only their types are known. Each type parameter is `u8`.
    pub(crate) fn call_with_anything(&mut self, function: Function<'a>) -> Flow<'a> {
        let bytes = vec![Kind::Int(Width { bits: 8, is_signed: false }).ty(); 8];
        let (frame, args) = self.in_frame(self.fresh_frame(function.scope, 0), |machine| {
            if let Some(block) = function.owner.map(|owner| machine.program.impls[owner].syntax) {
                machine.add_generics(&block.generics, &bytes);
                let ty = machine.lower(&block.self_ty);
                machine.set_self_type(&ty);
            }
            let frame = machine.frame.clone();
            machine.add_generics(&function.signature.generics, &bytes);
            let argument = |(at, input): (usize, &FnArg)| {
                let declared = match input {
                    FnArg::Receiver(receiver) => &*receiver.ty,
                    FnArg::Typed(typed) => &*typed.ty,
                };
                let ty = machine.lower(declared);
                let value = machine.data(Term::argument(&format!("argument{at}")), ty);
                if let Type::Reference(_) = declared {
                    Value::Ref(machine.allocate("argument", Role::Mutable, value))
                } else {
                    value
                }
            };
            (frame, function.signature.inputs.iter().enumerate().map(argument).collect())
        });
        self.invoke(function, frame, &bytes, args)
    }

    /// The value as one of the declared type: a shared reference needs no place, and a smart pointer gives way.
    fn coerce(&mut self, mut value: Value<'a>, declared: &Type) -> Value<'a> {
        if let Type::Infer(_) = declared {
            return value;
        }
        let ty = self.lower(declared);
        if let Type::Reference(reference) = declared {
            let is_pointer =
                |machine: &Self, ty: &Ty| machine.adt_of(ty).is_some_and(|adt| adt.derives("Pointer"));
            while is_pointer(self, &self.type_of(&value))
                && self.types.peek(&ty).is_some()
                && !is_pointer(self, &ty)
            {
                value = match &value {
                    Value::Ref(place) => Value::Ref(self.behind(&self.referent(place))),
                    other => self.project(other, &super::Step::Part(0, 0)),
                };
            }
            if let Value::Ref(place) = &value {
                let place = self.referent(place);
                value = if reference.mutability.is_none() { self.borrow(&place) } else { Value::Ref(place) };
            }
        }
        self.expect(&value, &ty);
        value
    }

    /// Runs the body of a function.
    pub(super) fn enter(
        &mut self,
        function: Function<'a>,
        frame: Frame<'a>,
        args: Vec<Value<'a>>,
    ) -> Flow<'a> {
        let (base, is_generator) = (self.state.slots.len(), frame.sink.is_some());
        self.route.push(frame.context as usize);
        let flow = self.in_frame(frame, |machine| {
            machine.scoped(|machine| {
                for (input, arg) in function.signature.inputs.iter().zip(args) {
                    match input {
                        FnArg::Receiver(_) => machine.declare("self", Role::Fixed, arg),
                        FnArg::Typed(input) => machine.bind_value(&input.pat, arg)?,
                    }
                }
                let operator = machine.operator_for(&function);
                if operator.is_none() && only_makes_future(&function) {
                    return machine.marked_future(function);
                }
                let value = machine.as_step(function, &|machine| match operator {
                    Some(operator) => machine.written_body(function, operator),
                    None => machine.returning(|machine| machine.block(function.body)),
                })?;
                Ok(match &function.signature.output {
                    ReturnType::Type(_, declared) if !is_generator => machine.coerce(value, declared),
                    _ => value,
                })
            })
        });
        self.route.pop();
        if flow.as_ref().is_ok_and(|value| !value.refers()) && self.state.turn.number == 0 {
            self.state.slots.truncate(base.max(self.state.pinned));
        }
        flow
    }

    pub(super) fn returning(&mut self, work: impl FnOnce(&mut Self) -> Flow<'a>) -> Flow<'a> {
        let value = self.labelled(&[RETURN], work)?;
        if let Some(ty) = self.frame.returns.clone() {
            self.expect(&value, &ty);
        }
        Ok(value)
    }

    pub(super) fn closure(&mut self, closure: &'a ExprClosure) -> Flow<'a> {
        let frame = self.capturing(closure.capture.is_some(), &closure.body)?;
        Ok(Value::code(Code::Closure(closure, frame)))
    }

    /// Calls a closure or a function that is a value.
    pub(crate) fn apply(&mut self, callee: &Value<'a>, args: Vec<Value<'a>>) -> Flow<'a> {
        match callee {
            Value::Ref(place) => self.apply(&self.read(place), args),
            Value::Code(code) => match &**code {
                Code::Path(path, frame) => {
                    self.in_frame(frame.clone(), |machine| machine.call_path(path, args))
                }
                Code::Closure(closure, frame) => {
                    self.route.push(address(*closure));
                    let flow = self.in_frame(frame.clone(), |machine| {
                        machine.scoped(|machine| {
                            let value = machine.scoped(|machine| machine.run_closure(closure, args))?;
                            machine.after_call(frame, value)
                        })
                    });
                    self.route.pop();
                    flow
                }
                _ => self.baffled(callee),
            },
            _ => self.baffled(callee),
        }
    }

    /// A closure that has given up a capture is called only once, and that call drops the others.
    fn after_call(&mut self, frame: &Frame<'a>, value: Value<'a>) -> Flow<'a> {
        let is_gone =
            |slot: &usize| self.state.slots[*slot].value.any(&mut |part| matches!(part, Value::Gone));
        if !self.has_destructors || !frame.captured.iter().any(is_gone) {
            return Ok(value);
        }
        let held = self.temporary(value);
        self.drop_slots(&frame.captured)?;
        self.take(&held)
    }

    fn run_closure(&mut self, closure: &'a ExprClosure, args: Vec<Value<'a>>) -> Flow<'a> {
        for (input, arg) in closure.inputs.iter().zip(args) {
            let ty = self.open_type(input, 8);
            self.expect(&arg, &ty);
            self.bind_value(input, arg)?;
        }
        self.frame.returns = Some(match &closure.output {
            ReturnType::Type(_, ty) => self.lower(ty),
            ReturnType::Default => self.open_type(closure, 8),
        });
        self.returning(|machine| machine.eval(&closure.body))
    }

    /// Calls a free function of the library.
    pub(crate) fn call_library(&mut self, name: &str, route: usize, args: Vec<Value<'a>>) -> Flow<'a> {
        match self.program.library(name) {
            Some(Definition::Function(function)) => {
                self.invoke(function, self.fresh_frame(LIBRARY_SCOPE, route), &[], args)
            }
            _ => Ok(unit()),
        }
    }
}
