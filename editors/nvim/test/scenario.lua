-- Works through the cases that editors/tests describes, then tries the commands and the health check.

local function wait(what, condition)
  local result
  vim.wait(120000, function()
    result = condition()
    return result and true or false
  end, 50)
  return result or error(('%s: no %s'):format(vim.fn.expand('%:t'), what), 2)
end

local function assert_holds(text, part)
  assert(text:find(part, 1, true), ('%q is not in:\n%s'):format(part, text))
end

local function text_of(buffer)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n')
end

local function is_attached(name)
  return vim.lsp.get_clients({ name = name, bufnr = 0 })[1]
end

local function warnings()
  return vim.tbl_filter(function(diagnostic)
    return diagnostic.source == 'warplens'
  end, vim.diagnostic.get(0, { severity = { min = vim.diagnostic.severity.WARN } }))
end

local function go_to(place)
  vim.api.nvim_win_set_cursor(0, { place.line, #place.before })
end

local function hover(place, show)
  go_to(place)
  show()
  local window = wait('hover', function()
    local id = vim.b.lsp_floating_preview
    return id and vim.api.nvim_win_is_valid(id) and id
  end)
  local text = text_of(vim.api.nvim_win_get_buf(window))
  vim.api.nvim_win_close(window, true)
  return text
end

--- Takes the entry with this text from the next menu.
local function choose(text)
  vim.ui.select = function(items, options, take)
    take(assert(
      vim.iter(items):find(function(item)
        return options.format_item(item):find(text, 1, true) ~= nil
      end),
      ('%q is not in the menu'):format(text)
    ))
  end
end

local function work_through(case)
  vim.cmd.edit(case.file)
  local found = wait('warning', function()
    return warnings()[1]
  end)
  assert_holds(found.message, case.message)
  assert(found.lnum + 1 == case.finding.line and found.col == #case.finding.before, vim.inspect(found))
  if vim.bo.filetype == 'cuda' then
    wait('clangd', function()
      return is_attached('clangd')
    end)
  end
  assert_holds(hover(case.hover, vim.lsp.buf.hover), case.hover_shows)
  if case.fix then
    go_to(case.finding)
    choose(case.fix.title)
    vim.lsp.buf.code_action()
    wait('fix', function()
      return vim.bo.modified and #warnings() == 0
    end)
    vim.cmd.write()
  end
end

local function try_commands(case)
  vim.cmd.edit(case.file)
  local function wait_for_card(gpu)
    wait('card for ' .. gpu, function()
      return hover(case.hover, vim.cmd.WarplensHover):find(gpu, 1, true)
    end)
  end
  choose('RTX 4090')
  vim.cmd.WarplensGpu()
  wait_for_card('RTX 4090')
  vim.cmd.WarplensGpu(vim.fn.getcompletion('WarplensGpu mi3', 'cmdline')[1])
  wait_for_card('MI300X')

  local opened
  vim.ui.open = function(path)
    opened = path
  end
  vim.cmd.WarplensReport()
  assert_holds(table.concat(vim.fn.readfile(opened), '\n'), '<svg')
end

local function python_is_left_alone_until_it_holds_a_kernel()
  vim.cmd.edit('new.py')
  vim.cmd.write()
  vim.wait(200)
  assert(not is_attached('warplens'), 'a server is attached to plain Python')
  vim.cmd.read('flip.py')
  vim.cmd.write()
  wait('server', function()
    return is_attached('warplens')
  end)
end

local function health()
  vim.cmd.checkhealth('warplens')
  return wait('health report', function()
    return vim.bo.filetype == 'checkhealth' and text_of(0)
  end)
end

local cases = vim.json.decode(vim.fn.readfile(arg[1])[1], { luanil = { object = true } })
vim.iter(cases):each(work_through)
try_commands(cases[1])
python_is_left_alone_until_it_holds_a_kernel()

local report = health()
assert_holds(report, 'OK warplens ')
assert(not report:find('ERROR') and not report:find('WARNING'), report)
vim.lsp.config('warplens', { cmd = { './absent', 'lsp' } })
assert_holds(health(), 'cargo install')
