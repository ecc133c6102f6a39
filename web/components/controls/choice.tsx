import { type ReactNode, useId } from 'react'

interface ChoiceProps<T extends string> {
  legend: string
  hint?: string
  options: Record<T, string>
  value: T | undefined
  onChange(value: NoInfer<T>): void
}

export function Choice<T extends string>({ legend, hint, options, value, onChange }: ChoiceProps<T>): ReactNode {
  const name = useId()
  return (
    <fieldset className="choice" aria-describedby={hint && name}>
      <legend>{legend}</legend>
      {hint && <small id={name}>{hint}</small>}
      {(Object.keys(options) as T[]).map((option) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option)} />
          {options[option]}
        </label>
      ))}
    </fieldset>
  )
}

interface CheckboxProps {
  label: string
  checked: boolean
  onChange(checked: boolean): void
}

export function Checkbox({ label, checked, onChange }: CheckboxProps): ReactNode {
  return (
    <label className="checkbox">
      <input type="checkbox" checked={checked} onChange={({ target }) => onChange(target.checked)} />
      {label}
    </label>
  )
}
