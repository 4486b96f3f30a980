//! The items of the package and of our description of the standard library, and the names that reach them.

mod resolve;
mod traits;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use quote::ToTokens;
use rustc_hash::FxHashMap as HashMap;
use specula_source::index::{self, Index, Location, StateType};
use syn::visit::Visit;
use syn::{Expr, ImplItem, Item, TraitItem};
use typed_arena::Arena;

pub(crate) use resolve::{Resolved, STANDARD};

use crate::term::Name;

/// What the library's types do, in Rust that only the evaluator runs.
const LIBRARY: [&str; 11] = [
    include_str!("../library/values.rs"),
    include_str!("../library/integers.rs"),
    include_str!("../library/iterators.rs"),
    include_str!("../library/sequences.rs"),
    include_str!("../library/keyed.rs"),
    include_str!("../library/sync.rs"),
    include_str!("../library/time.rs"),
    include_str!("../library/driver.rs"),
    include_str!("../library/cluster.rs"),
    include_str!("../library/heap.rs"),
    include_str!("../library/tasks.rs"),
];

/// Further parts, for a package whose sources have this word. Most have destructors, which slow every scope down.
const OPTIONAL: [(&str, &str); 4] = [
    ("heapless", include_str!("../library/heapless.rs")),
    ("mpsc", include_str!("../library/channels.rs")),
    ("tokio", include_str!("../library/tokio_locks.rs")),
    ("tokio", include_str!("../library/tokio_channels.rs")),
];

pub(crate) const LIBRARY_SCOPE: usize = 0;

pub(crate) fn address<T: ?Sized>(syntax: &T) -> usize {
    std::ptr::from_ref(syntax).addr()
}

pub(crate) fn name_of(ident: &syn::Ident) -> String {
    let name = ident.to_string();
    name.strip_prefix("r#").map(str::to_owned).unwrap_or(name)
}

/// Holds the syntax that is parsed along the way: the library, and the arguments of macros.
#[derive(Default)]
pub(crate) struct Storage {
    files: Arena<syn::File>,
    expressions: Arena<Expr>,
}

/// A module, or a block that has items.
#[derive(Default)]
struct Scope<'a> {
    /// The module of the index that it is, or is in. The library has none.
    module: Option<usize>,
    /// The scope around a block.
    outer: Option<usize>,
    items: HashMap<String, Definition<'a>>,
    /// The name here, or `None` for a glob, and the path that it stands for.
    imports: Vec<(Option<String>, Vec<String>)>,
}

#[derive(Clone, Copy)]
pub(crate) enum Definition<'a> {
    Module(usize),
    Adt(usize),
    Variant(usize, usize),
    Alias(usize, &'a syn::ItemType),
    Function(Function<'a>),
    Constant(Constant<'a>),
    Trait(usize, &'a syn::ItemTrait),
    Macro,
}

#[derive(Clone, Copy)]
pub(crate) struct Function<'a> {
    pub scope: usize,
    pub signature: &'a syn::Signature,
    pub body: &'a syn::Block,
    /// The position of the `impl` block that it is reached through.
    pub owner: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Constant<'a> {
    pub scope: usize,
    pub name: &'a syn::Ident,
    pub ty: &'a syn::Type,
    pub value: &'a Expr,
    pub owner: Option<usize>,
    pub is_static: bool,
}

pub(crate) struct Variant<'a> {
    pub name: Name,
    pub fields: Vec<&'a syn::Field>,
    pub discriminant: Option<&'a Expr>,
    pub is_default: bool,
}

impl Variant<'_> {
    pub(crate) fn position(&self, member: &syn::Member) -> Option<usize> {
        match member {
            syn::Member::Named(name) => {
                self.fields.iter().position(|field| field.ident.as_ref() == Some(name))
            }
            syn::Member::Unnamed(index) => Some(index.index as usize)
                .filter(|at| self.fields.get(*at).is_some_and(|field| field.ident.is_none())),
        }
    }
}

/// A struct, which has one variant, or an enum.
pub(crate) struct Adt<'a> {
    pub name: Name,
    pub scope: usize,
    pub generics: &'a syn::Generics,
    pub is_enum: bool,
    pub variants: Vec<Variant<'a>>,
    /// The traits that it derives. In the library also `Interior`, `Pointer`, `Transparent`, `Parted` and `Unseen`.
    derives: Vec<String>,
    pub state: Option<&'a StateType>,
}

impl Adt<'_> {
    pub(crate) fn derives(&self, name: &str) -> bool {
        self.derives.iter().any(|derived| derived == name)
    }

    pub(crate) fn is_library(&self, name: &str) -> bool {
        self.scope == LIBRARY_SCOPE && &*self.name == name
    }

    /// Its values are records with a `tag`, and not strings.
    pub(crate) fn is_tagged(&self) -> bool {
        self.is_enum && self.variants.iter().any(|variant| !variant.fields.is_empty())
    }
}

pub(crate) struct Impl<'a> {
    pub scope: usize,
    pub syntax: &'a syn::ItemImpl,
    pub trait_name: Option<String>,
    /// The trait, if the package declares it.
    pub own_trait: Option<&'a syn::ItemTrait>,
}

pub(crate) struct Program<'a> {
    pub index: &'a Index,
    /// By function: the operator that a person has written for it.
    pub written: &'a BTreeMap<String, crate::Operator>,
    /// The scope of a driver that stands in no file.
    pub generated: Option<usize>,
    pub adts: Vec<Adt<'a>>,
    pub impls: Vec<Impl<'a>>,
    /// What `impl` blocks offer, by name.
    members: HashMap<String, Vec<Definition<'a>>>,
    /// Every word of a `dyn` or `impl` type.
    in_abstract_types: BTreeSet<String>,
    scopes: Vec<Scope<'a>>,
    block_scopes: HashMap<usize, usize>,
    storage: &'a Storage,
    expansions: RefCell<HashMap<usize, &'a Expr>>,
    resolved: RefCell<HashMap<(usize, usize), Resolved<'a>>>,
    locations: RefCell<HashMap<(usize, usize), Location>>,
}

impl<'a> Program<'a> {
    pub(crate) fn new(
        index: &'a Index,
        written: &'a BTreeMap<String, crate::Operator>,
        storage: &'a Storage,
    ) -> Program<'a> {
        let modules =
            (0..index.modules.len()).map(|module| Scope { module: Some(module), ..Scope::default() });
        let mut program = Program {
            index,
            written,
            generated: None,
            adts: Vec::new(),
            impls: Vec::new(),
            members: HashMap::default(),
            in_abstract_types: BTreeSet::new(),
            scopes: [Scope::default()].into_iter().chain(modules).collect(),
            block_scopes: HashMap::default(),
            storage,
            expansions: RefCell::default(),
            resolved: RefCell::default(),
            locations: RefCell::default(),
        };
        for (at, module) in index.modules.iter().enumerate() {
            module
                .items
                .iter()
                .for_each(|item| Reader { program: &mut program, scope: at + 1 }.visit_item(item));
            let Some((name, outer)) = module.path.split_last() else { continue };
            if let Some(parent) = program.module_scope(module.target, outer) {
                program.scopes[parent].items.entry(name.clone()).or_insert(Definition::Module(at + 1));
            }
        }
        let named =
            OPTIONAL.iter().filter(|(word, _)| index.sources.values().any(|text| text.contains(word)));
        for text in LIBRARY.into_iter().chain(named.map(|(_, text)| *text)) {
            let file =
                storage
                    .files
                    .alloc(syn::parse_file(text).unwrap_or_else(|error| {
                        panic!("the library at {:?}: {error}", error.span().start())
                    }));
            file.items
                .iter()
                .for_each(|item| Reader { program: &mut program, scope: LIBRARY_SCOPE }.visit_item(item));
        }
        (0..program.impls.len()).for_each(|owner| program.add_members(owner));
        program
    }

    /// Adds a driver that sees the names of a module.
    pub(crate) fn add_driver(&mut self, text: &str, module: usize) -> Option<Function<'a>> {
        let Some(Item::Fn(driver)) = self.storage.files.alloc(syn::parse_file(text).ok()?).items.first()
        else {
            return None;
        };
        self.generated = Some(self.scopes.len());
        self.scopes.push(Scope { module: Some(module), outer: Some(module + 1), ..Scope::default() });
        Some(Function { scope: self.generated?, signature: &driver.sig, body: &driver.block, owner: None })
    }

    fn module_scope(&self, target: usize, path: &[String]) -> Option<usize> {
        Some(self.index.modules.iter().position(|module| module.target == target && module.path == path)? + 1)
    }

    fn add_members(&mut self, owner: usize) {
        let Impl { scope, syntax, .. } = self.impls[owner];
        let function = |scope, signature: &'a syn::Signature, body| {
            (
                name_of(&signature.ident),
                Definition::Function(Function { scope, signature, body, owner: Some(owner) }),
            )
        };
        let constant = |scope, name: &'a syn::Ident, ty, value| {
            (
                name_of(name),
                Definition::Constant(Constant {
                    scope,
                    name,
                    ty,
                    value,
                    owner: Some(owner),
                    is_static: false,
                }),
            )
        };
        let own = syntax.items.iter().filter_map(|item| match item {
            ImplItem::Fn(item) if self.keeps(&item.attrs) => Some(function(scope, &item.sig, &item.block)),
            ImplItem::Const(item) if self.keeps(&item.attrs) => {
                Some(constant(scope, &item.ident, &item.ty, &item.expr))
            }
            _ => None,
        });
        let mut members: Vec<_> = own.collect();
        if let Some((_, path, _)) = &syntax.trait_
            && let Resolved::Item(Definition::Trait(scope, declared), 0) = self.resolve(scope, path)
        {
            let provided = declared.items.iter().filter_map(|item| match item {
                TraitItem::Fn(item) => Some(function(scope, &item.sig, item.default.as_ref()?)),
                TraitItem::Const(item) => {
                    Some(constant(scope, &item.ident, &item.ty, &item.default.as_ref()?.1))
                }
                _ => None,
            });
            let missing: Vec<_> =
                provided.filter(|(name, _)| members.iter().all(|(own, _)| own != name)).collect();
            members.extend(missing);
            if scope != LIBRARY_SCOPE {
                self.impls[owner].own_trait = Some(declared);
                self.impls[owner].trait_name = Some(name_of(&declared.ident));
            }
        }
        members.into_iter().for_each(|(name, member)| self.members.entry(name).or_default().push(member));
    }

    pub(crate) fn members(&self, name: &str) -> &[Definition<'a>] {
        self.members.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn keeps(&self, attributes: &[syn::Attribute]) -> bool {
        attributes.is_empty() || self.index.cfg.keeps(attributes, true)
    }

    pub(crate) fn scope_of(&self, block: &syn::Block) -> Option<usize> {
        self.block_scopes.get(&address(block)).copied()
    }

    pub(crate) fn file(&self, scope: usize) -> &'a Path {
        self.scopes[scope].module.map_or(Path::new(""), |module| &self.index.modules[module].file)
    }

    pub(crate) fn location(&self, scope: usize, syntax: &dyn ToTokens) -> Location {
        let locate = || Location::of(self.file(scope), syn::spanned::Spanned::span(syntax));
        self.locations
            .borrow_mut()
            .entry((address(syntax), size_of_val(syntax)))
            .or_insert_with(locate)
            .clone()
    }

    /// What the index knows of a function of the package.
    pub(crate) fn indexed(&self, function: &Function<'a>) -> Option<&'a index::Function> {
        let location = (function.scope != LIBRARY_SCOPE && Some(function.scope) != self.generated)
            .then(|| self.location(function.scope, &function.signature.ident))?;
        self.index.functions.iter().find(|indexed| indexed.location == location)
    }

    pub(crate) fn function(&self, indexed: &index::Function) -> Option<Function<'a>> {
        let free = self.scopes[indexed.module + 1].items.get(&indexed.name);
        self.members(&indexed.name).iter().chain(free).find_map(|definition| match definition {
            Definition::Function(function)
                if self.indexed(function).is_some_and(|found| std::ptr::eq(found, indexed)) =>
            {
                Some(*function)
            }
            _ => None,
        })
    }

    /// The arguments of a macro, parsed once so that they keep their address.
    pub(crate) fn expansion<T>(&self, call: &T, parse: impl FnOnce() -> Option<Expr>) -> Option<&'a Expr> {
        if let Some(known) = self.expansions.borrow().get(&address(call)) {
            return Some(known);
        }
        let expression = self.storage.expressions.alloc(parse()?);
        self.expansions.borrow_mut().insert(address(call), expression);
        Some(expression)
    }

    pub(crate) fn library(&self, name: &str) -> Option<Definition<'a>> {
        self.scopes[LIBRARY_SCOPE].items.get(name).copied()
    }
}

struct Reader<'p, 'a> {
    program: &'p mut Program<'a>,
    scope: usize,
}

impl<'a> Reader<'_, 'a> {
    fn variant(&self, name: &syn::Ident, fields: &'a syn::Fields) -> Variant<'a> {
        let fields = fields.iter().filter(|field| self.program.keeps(&field.attrs)).collect();
        Variant { name: name_of(name).into(), fields, discriminant: None, is_default: false }
    }

    fn adt(
        &mut self,
        name: &syn::Ident,
        attributes: &[syn::Attribute],
        generics: &'a syn::Generics,
        variants: Vec<Variant<'a>>,
        is_enum: bool,
    ) -> Definition<'a> {
        let (scope, program) = (self.scope, &mut *self.program);
        let derives =
            program.index.cfg.active(attributes).into_iter().filter(|meta| meta.path().is_ident("derive"));
        let derives = derives.flat_map(|meta| specula_source::signature::words(&meta)).collect();
        let location = Location::of(program.file(scope), name.span());
        let state = program.index.types.iter().find(|state| state.location == location);
        program.adts.push(Adt {
            name: name_of(name).into(),
            scope,
            generics,
            is_enum,
            variants,
            derives,
            state,
        });
        Definition::Adt(program.adts.len() - 1)
    }

    fn import(&mut self, tree: &syn::UseTree, mut path: Vec<String>) {
        let (original, here) = match tree {
            syn::UseTree::Path(inner) => {
                path.push(name_of(&inner.ident));
                return self.import(&inner.tree, path);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(tree, path.clone()));
            }
            syn::UseTree::Glob(_) => return self.program.scopes[self.scope].imports.push((None, path)),
            syn::UseTree::Name(name) => (&name.ident, None),
            syn::UseTree::Rename(name) => (&name.ident, Some(name_of(&name.rename))),
        };
        path.extend((original != "self").then(|| name_of(original)));
        self.program.scopes[self.scope].imports.push((here.or(path.last().cloned()), path));
    }
}

impl<'a> Visit<'a> for Reader<'_, 'a> {
    fn visit_item(&mut self, item: &'a Item) {
        let scope = self.scope;
        let constant = |name, ty, value, is_static| {
            (name_of(name), Definition::Constant(Constant { scope, name, ty, value, owner: None, is_static }))
        };
        let named = match item {
            Item::Struct(item) => {
                let variants = vec![self.variant(&item.ident, &item.fields)];
                Some((
                    name_of(&item.ident),
                    self.adt(&item.ident, &item.attrs, &item.generics, variants, false),
                ))
            }
            Item::Enum(item) => {
                let kept = item.variants.iter().filter(|variant| self.program.keeps(&variant.attrs));
                let variants = kept.map(|variant| Variant {
                    discriminant: variant.discriminant.as_ref().map(|(_, value)| value),
                    is_default: variant.attrs.iter().any(|attribute| attribute.path().is_ident("default")),
                    ..self.variant(&variant.ident, &variant.fields)
                });
                let variants = variants.collect();
                Some((
                    name_of(&item.ident),
                    self.adt(&item.ident, &item.attrs, &item.generics, variants, true),
                ))
            }
            Item::Fn(item) => Some((
                name_of(&item.sig.ident),
                Definition::Function(Function {
                    scope,
                    signature: &item.sig,
                    body: &item.block,
                    owner: None,
                }),
            )),
            Item::Const(item) => Some(constant(&item.ident, &*item.ty, &*item.expr, false)),
            Item::Static(item) if matches!(item.mutability, syn::StaticMutability::None) => {
                Some(constant(&item.ident, &*item.ty, &*item.expr, true))
            }
            Item::Type(item) => Some((name_of(&item.ident), Definition::Alias(scope, item))),
            Item::Trait(item) => Some((name_of(&item.ident), Definition::Trait(scope, item))),
            Item::Macro(item) => item.ident.as_ref().map(|name| (format!("{name}!"), Definition::Macro)),
            Item::Use(item) => return self.import(&item.tree, Vec::new()),
            Item::Impl(syntax) => {
                let trait_name = syntax
                    .trait_
                    .as_ref()
                    .and_then(|(_, path, _)| Some(name_of(&path.segments.last()?.ident)));
                self.program.impls.push(Impl { scope, syntax, trait_name, own_trait: None });
                None
            }
            _ => return,
        };
        self.program.scopes[scope].items.extend(named);
        if scope != LIBRARY_SCOPE {
            syn::visit::visit_item(self, item);
        }
    }

    fn visit_type(&mut self, ty: &'a syn::Type) {
        if let syn::Type::ImplTrait(_) | syn::Type::TraitObject(_) = ty {
            self.program.in_abstract_types.extend(specula_source::signature::words(ty));
        }
        syn::visit::visit_type(self, ty);
    }

    fn visit_block(&mut self, block: &'a syn::Block) {
        let mut scope = self.scope;
        if block.stmts.iter().any(|statement| matches!(statement, syn::Stmt::Item(_))) {
            let module = self.program.scopes[scope].module;
            self.program.scopes.push(Scope { module, outer: Some(scope), ..Scope::default() });
            scope = self.program.scopes.len() - 1;
            self.program.block_scopes.insert(address(block), scope);
        }
        syn::visit::visit_block(&mut Reader { program: self.program, scope }, block);
    }
}
