-- Arguments: the set-up from the manual, and a source file with no bug. It prints what Neovim then shows.
dofile(arg[1])
vim.cmd("filetype on")
vim.cmd.edit(vim.fn.fnameescape(arg[2]))

local function await(what, condition)
  assert(vim.wait(300000, condition, 50), "no " .. what)
end

local function replace(from, to)
  local lines = vim.api.nvim_buf_get_lines(0, 0, -1, true)
  local row = assert(vim.iter(ipairs(lines)):find(function(_, line) return line:find(from, 1, true) end))
  local start, last = lines[row]:find(from, 1, true)
  vim.api.nvim_buf_set_text(0, row - 1, start - 1, row - 1, last, { to })
end

local function current()
  return vim.iter(vim.diagnostic.get(0)):find(function(it) return not it.message:find("stale") end)
end

await("server", function() return #vim.lsp.get_clients({ bufnr = 0, name = "specula" }) == 1 end)
replace("fn no_save", "/* é😀 */ fn no_save")
replace("row.stored += 1", "row.stored += 2")
await("diagnostic", current)
local it = current()
local text = vim.api.nvim_buf_get_text(0, it.lnum, it.col, it.end_lnum, it.end_col, {})[1]
io.write(("%s on %s\n"):format(it.code, text))
replace("row.stored += 2", "row.stored += 1")
await("all clear", function() return #vim.diagnostic.get(0) == 0 end)
io.write("clear\n")
